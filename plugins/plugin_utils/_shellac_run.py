"""The import that the manual offers to action plugins for kinds of your own."""

from ._shellac.cluster.operator_run import FencedError, OperatorRun

__all__ = ["FencedError", "OperatorRun"]
