"""The core's modules. This package is the core's sibling in the collection, and a top-level package in the wheel."""

from typing import TYPE_CHECKING

if TYPE_CHECKING or "." in __package__:
    from .._shellac_core import (
        canary,
        config,
        documents,
        errors,
        explanation,
        manifests,
        monitoring,
        names,
        objects,
        pods,
        publication,
        resource,
        rollout,
        status,
        url_lists,
    )
    from .._shellac_core.peers import varnishcluster
    from .._shellac_core.schema import units
    from .._shellac_core.vcl import launch, pools, ports
else:
    from _shellac_core import (
        canary,
        config,
        documents,
        errors,
        explanation,
        manifests,
        monitoring,
        names,
        objects,
        pods,
        publication,
        resource,
        rollout,
        status,
        url_lists,
    )
    from _shellac_core.peers import varnishcluster
    from _shellac_core.schema import units
    from _shellac_core.vcl import launch, pools, ports

__all__ = [
    "canary",
    "config",
    "documents",
    "errors",
    "explanation",
    "launch",
    "manifests",
    "monitoring",
    "names",
    "objects",
    "pods",
    "pools",
    "ports",
    "publication",
    "resource",
    "rollout",
    "status",
    "units",
    "url_lists",
    "varnishcluster",
]
