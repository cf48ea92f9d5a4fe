"""The Kubernetes objects of a cache."""

from .arguments import varnishd_args

__all__ = ["varnishd_args"]
