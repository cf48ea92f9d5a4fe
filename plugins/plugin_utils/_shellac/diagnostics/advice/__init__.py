"""`shellac advise`: from the fetches that the pods recorded to their causes, and from each cause to a remedy."""

from .fetches import Fetch, read_fetch
from .report import Watch, advise

__all__ = ["Fetch", "Watch", "advise", "read_fetch"]
