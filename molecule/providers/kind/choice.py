"""Which images a cluster has."""

import os
from pathlib import Path

from ..host import MARKER, SetupError
from .built import BuiltCluster
from .stock import StockCluster

_CLUSTERS: dict[str, type[BuiltCluster | StockCluster]] = {"built": BuiltCluster, "stock": StockCluster}


def cluster_in(folder: Path) -> BuiltCluster | StockCluster:
    """The one that is there, else a new one with the images that SHELLAC_IMAGES names."""
    if (folder / MARKER).exists():
        images = (folder / MARKER).read_text() or "built"
    elif any(folder.glob("*")):  # `down` deletes the folder, and SHELLAC_CLUSTER may name any.
        raise SetupError(f"{folder} holds files that are not a cluster's: name a new folder in SHELLAC_CLUSTER")
    elif (images := os.environ.get("SHELLAC_IMAGES") or "built") not in _CLUSTERS:
        raise SetupError(f"SHELLAC_IMAGES: must be built or stock, not {images}")
    return _CLUSTERS[images](folder)
