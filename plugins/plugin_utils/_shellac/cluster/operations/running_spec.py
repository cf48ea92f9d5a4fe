"""The spec that a cache runs, and a resource made by patching it.

NAME-state has the spec that was last applied. Two things change a cache without a deploy, a rollback and
`kubectl scale`, and a patch of another part must not undo either.
"""

from ...contracts.config import Config
from ...contracts.errors import ClusterError
from ...objects.publication import Publication
from ...spec.config import build_config
from ...spec.config_format import stored
from ...spec.resource import check, with_spec
from ...spec.written import merged
from ..connection import Body
from ..state import State
from .running import RunningCache

# A rollback leaves the pods as they are, and these fields shape them.
_NOT_ROLLED_BACK = ("storage", "cluster", "proxyProtocol", "drain", "logging", "monitoring", "defaultTtl")


def running_spec(cache: RunningCache) -> Body | None:
    """None if NAME-state has no spec, as in its first format."""
    if cache.owner:
        return cache.custom_resource().get("spec")
    state = State.read(cache.api.get("v1", "ConfigMap", cache.namespace, f"{cache.name}-state"))
    if not (spec := state.spec_on_canary or state.spec):
        return None
    published = Publication.read(cache.api.get("v1", "ConfigMap", cache.namespace, f"{cache.name}-vcl"))
    # While a run is listed, another config only means that it has not finished.
    is_taken_back = published.wanted_hash != state.config_hash and (not state.runs or state.canary.get("crashed"))
    if published.active and is_taken_back and cache.kind == "VinylCache":
        spec = _rolled_back(cache, spec, published.active)
    if _is_scaled_by_hand(cache.stateful_set):
        spec = spec | {"replicas": cache.stateful_set["spec"]["replicas"]}
    return spec


def patched_resource(cache: RunningCache, patch: Body) -> Body:
    if cache.owner:
        edit = f"kubectl edit {cache.kind.lower()} {cache.name} -n {cache.namespace}"
        raise ClusterError(f"the operator runs {cache}: change the {cache.kind} {cache} in Git, or with `{edit}`")
    if (spec := running_spec(cache)) is None:
        raise ClusterError(f"{cache} has no recorded spec; deploy its manifest once")
    return with_spec(cache.named, merged(spec, patch))


def _rolled_back(cache: RunningCache, spec: Body, active: Config) -> Body:
    """A config's fields are also valid in a spec, with their defaults written out."""
    checked = check(with_spec(cache.named, spec))
    deployed = stored(build_config(checked))["spec"] if checked.spec else {}
    earlier = stored(active)["spec"]
    names = [name for name in deployed | earlier if deployed.get(name) != earlier.get(name)]
    result = spec | {name: earlier.get(name) for name in names if name not in _NOT_ROLLED_BACK}
    if canary := spec.get("vcl", {}).get("canary"):
        result["vcl"] = result["vcl"] | {"canary": canary}
    return {name: value for name, value in result.items() if value is not None}


def _is_scaled_by_hand(stateful_set: Body) -> bool:
    entries = stateful_set["metadata"].get("managedFields", [])
    return any(each.get("subresource") == "scale" and each["manager"].startswith("kubectl") for each in entries)
