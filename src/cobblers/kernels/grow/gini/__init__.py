"""A quicker grower for the usual classification tree. Its trees are those of `grow.trees`."""
