"""The formulas of boosting, and the fused loop for stumps."""
