"""Turn a study into the report's contents: its results, and what the chosen model does."""
