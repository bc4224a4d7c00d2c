"""Parse cells as numbers, dates and durations."""
