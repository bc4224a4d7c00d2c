"""Decision trees: growing them, their node arrays, and the estimators."""
