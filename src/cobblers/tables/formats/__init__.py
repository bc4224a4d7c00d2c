"""Open each kind of file or frame as rows of cells."""
