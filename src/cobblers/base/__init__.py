"""Small utilities that every layer shares."""
