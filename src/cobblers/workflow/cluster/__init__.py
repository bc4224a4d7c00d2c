"""The command's work on a Dask cluster."""
