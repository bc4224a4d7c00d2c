"""Score candidates on shared folds: `compare` for estimators, and `blend` for predictions."""
