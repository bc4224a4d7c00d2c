"""scikit-learn's four gradient boosting estimators, as thin classes over the one loop."""
