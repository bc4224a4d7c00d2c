"""Members of an ensemble: native trees, or any scikit-learn estimator."""
