"""A quicker grower for the usual classification tree. It grows the trees that `grow` does."""
