"""Read fitted trees: predictions, leaves and node statistics."""
