"""Linear and logistic regression, with a ridge or lasso penalty."""
