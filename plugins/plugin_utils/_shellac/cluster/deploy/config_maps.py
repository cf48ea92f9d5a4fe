"""The user's ConfigMaps that a cache's VCL is made from.

One that came in the manifest replaces the cluster's, but only once the VCL has been accepted. It stays the user's: it
gets no label and no owner, and is never removed.
"""

from collections.abc import Mapping

from ...contracts import errors, names
from ...contracts.ownership import controller_of, title
from ...spec import documents, resource, varnishcluster
from ..applier import Applier, Key
from ..connection import Body


class ConfigMaps:
    def __init__(
        self, cache: resource.Checked, applier: Applier, given: Mapping[str, Body], depends_on: dict[Key, Body | None]
    ) -> None:
        """`depends_on` gets each as it was last seen."""
        self.contents: dict[str, dict[str, str]] = {}  # as they are to be, by name
        self._cache, self._applier, self._given = cache, applier, given
        self._depends_on = depends_on
        self.unwritten: dict[str, Body] = {}

    def read(self) -> None:
        """Raises InputError if one that the config has to hold does not exist."""
        vcl = self._cache.spec["vcl"]
        for name, field in names.config_map_fields(vcl).items():
            holds_vcl = name == vcl.get("configMap", {}).get("name")
            # Otherwise the agents alone read values.
            if holds_vcl or vcl["canary"]["enabled"] or name in self._given:
                self._read(name, field, self._given.get(name), holds_vcl)

    @property
    def unwritten_values(self) -> dict[str, dict[str, str]]:
        with_values = [entry.get("configMap") for entry in self._cache.spec["vcl"]["values"]]
        return {name: body["data"] for name, body in self.unwritten.items() if name in with_values}

    def write(self) -> None:
        for name, body in self.unwritten.items():
            if live := self._applier.read(self._key(name)):
                self._applier.replace_data(live, body["data"])
            else:
                self._applier.create(body)
            self._depends_on[self._key(name)] = self._applier.read(self._key(name))

    def _read(self, name: str, field: str, wanted: Body | None, holds_vcl: bool) -> None:
        live = self._depends_on[self._key(name)] = self._applier.read(self._key(name))
        if not (live or wanted):
            if not (holds_vcl and self._cache.kind == varnishcluster.KIND):
                problem = errors.Problem(field, f"there is no ConfigMap {name} in {self._cache.namespace}")
                raise errors.InputError([self._cache.in_own_terms(problem)])
            files = varnishcluster.default_files(self._cache.spec["vcl"]["configMap"]["entrypoint"])
            metadata = {"name": name, "namespace": self._cache.namespace}
            wanted = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files}
        if wanted and not (live and documents.holds_files(live, wanted["data"])):
            if live and (owner := controller_of(live)):
                cause = f"belongs to the {owner['kind']} {owner['name']}; give the manifest's another name"
                raise errors.ClusterError(f"{title(live)} {cause}")
            self.unwritten[name] = wanted
        self.contents[name] = (self.unwritten.get(name) or live or {}).get("data") or {}

    def _key(self, name: str) -> Key:
        return "v1", "ConfigMap", self._cache.namespace, name
