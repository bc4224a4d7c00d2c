"""The same ensembles on a Dask cluster."""

from importlib.util import find_spec

if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
    raise ImportError('Running on a cluster needs Dask: pip install "dask[complete]"')

from cobblers.distributed.cluster import connect
from cobblers.distributed.fitting import fit
from cobblers.distributed.prediction import predict

__all__ = ["connect", "fit", "predict"]
