"""A tree as scikit-learn's three functions show one, with categories and dates by name."""
