"""Turn a study into the report's contents: its results, and what a few small models can add."""
