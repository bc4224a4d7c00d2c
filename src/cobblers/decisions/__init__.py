"""From a model's scores to decisions: thresholds, sets of classes and intervals."""
