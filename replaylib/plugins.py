"""Registry of the extensions that the core imports lazily, only for inputs that need them."""

from pkgutil import resolve_name
from typing import Any

# The module that resolves a parameter with this prefix to the files of a public data set.
PUBLIC_DATA_PREFIX = "data:"
PUBLIC_DATA_MODULE = "experiments.public_data.datasets"

# The module that runs tasks on the cluster at a scheduler address.
CLUSTER_MODULE = "extensions.dask_cluster"


def load_plugin(entry_point: str) -> Any:
    """Import the extension that ``entry_point`` names: ``module`` or ``module:function``."""
    return resolve_name(f"replaylib.{entry_point}")
