"""Installs the operator from its Helm chart, so that the playbook and Helm have one source.

Helm only renders. The objects are applied like a cache's, which gives check mode, a diff and no write when nothing
differs, and needs no kubeconfig file for Helm.
"""

from __future__ import annotations

import functools
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..contracts.errors import ClusterError, InputError, Problem
from ..contracts.ownership import Owner, Standing, check_may_change, standing, title
from .applier import DIGEST_ANNOTATION, Applier, Change, Key, annotation, key_of, retrying_conflicts
from .connection import Body, Cluster

_CHART = Path(__file__).parents[4] / "operator" / "chart"
_RELEASE = "shellac"
_LABELS = {"app.kubernetes.io/name": "shellac-operator", "app.kubernetes.io/instance": _RELEASE}
_SELECTOR = ",".join(map("=".join, _LABELS.items()))
_CRD = "CustomResourceDefinition"
# All that the chart can make but CRDs, in the order of creation.
_KINDS = {
    "ServiceAccount": "v1",
    "ConfigMap": "v1",
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"), "rbac.authorization.k8s.io/v1"),
    **dict.fromkeys(("Issuer", "Certificate"), "cert-manager.io/v1"),
    **dict.fromkeys(("ServiceMonitor", "PrometheusRule"), "monitoring.coreos.com/v1"),
    "MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "Service": "v1",
    "Deployment": "apps/v1",
}


@dataclass
class Installer:
    api: Cluster
    namespace: str
    check_mode: bool
    # None means: do not wait.
    wait_seconds: float | None

    def install(self, values: Mapping[str, Any], replace_crds: bool) -> list[Change]:
        wanted = sorted(self._render(values), key=lambda body: [_CRD, *_KINDS].index(body["kind"]))
        if not self.api.get("v1", "Namespace", None, self.namespace):
            wanted.insert(0, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})
        keep, changes = set(map(key_of, wanted)), list[Change]()
        owner, reader = self._owner(keep), Applier(self.api)
        for body in wanted:
            if live := reader.read(key_of(body)):
                _check_may_change(live, owner, replace_crds)

        def attempt(body: Body) -> None:
            self._applier(None if body["kind"] in (_CRD, "Namespace") else owner, changes).apply(body)

        for body in wanted:
            retrying_conflicts(functools.partial(attempt, body))
        self._delete(lambda live: key_of(live) not in keep, changes)
        self._wait("is not ready", self._is_rolled_out)
        return changes

    def uninstall(self) -> list[Change]:
        """The CRDs stay, and so every cache goes on serving."""
        changes: list[Change] = []
        if deployment := self._deployment():
            _check_may_change(deployment, self._owner({key_of(deployment)}), False)
        # The replicas need their rights until they have released their Leases.
        self._delete(lambda live: live["kind"] == "Deployment", changes)
        self._wait("has not stopped", lambda: not self._pods())
        self._delete(lambda live: live["kind"] != "Deployment", changes)
        return changes

    def _owner(self, wanted: Collection[Key] = ()) -> Owner:
        """Beyond what the chart makes now, only what an earlier run has applied under one of its names counts."""

        def could_make(live: Mapping[str, Any]) -> bool:
            is_earlier = live["metadata"]["name"].startswith(f"{_RELEASE}-") and annotation(live, DIGEST_ANNOTATION)
            return key_of(live) in wanted or bool(is_earlier)

        return Owner("operator", self.namespace, _RELEASE, labels=_LABELS, could_make=could_make)

    def _render(self, values: Mapping[str, Any]) -> list[Body]:
        if not (helm := shutil.which("helm")):
            raise InputError([Problem("helm", "is not on the PATH; the operator's chart is rendered with it")])
        groups = [group["preferredVersion"]["groupVersion"] for group in self.api.request("GET", "/apis")["groups"]]
        version = self.api.request("GET", "/version")["gitVersion"]
        options = [f"--namespace={self.namespace}", f"--kube-version={version}", f"--api-versions={','.join(groups)}"]
        command = [helm, "template", _RELEASE, str(_CHART), "--values=-", *options]
        done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.partition("Use --debug")[0].rpartition("Error: ")[2]
            raise InputError([Problem("values", " ".join(cause.split()))])
        return [body for body in yaml.load_all(done.stdout, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if body]

    def _applier(self, owner: Owner | None, changes: list[Change]) -> Applier:
        applier = Applier(self.api, check_mode=self.check_mode, whose=owner)
        applier.changes = changes
        return applier

    def _delete(self, is_unwanted: Callable[[Body], bool], changes: list[Change]) -> None:
        owner = self._owner({("apps/v1", "Deployment", self.namespace, f"{_RELEASE}-operator")})

        def attempt(kind: str) -> None:
            for live in self.api.list(_KINDS[kind], kind, None, _SELECTOR):
                if is_unwanted(live) and standing(live, owner) == Standing.OWN:
                    self._applier(owner, changes).delete(live)

        for kind in _KINDS:
            retrying_conflicts(functools.partial(attempt, kind))

    def _pods(self) -> list[Body]:
        return self.api.list("v1", "Pod", self.namespace, _SELECTOR)

    def _deployment(self) -> Body | None:
        return self.api.get("apps/v1", "Deployment", self.namespace, f"{_RELEASE}-operator")

    def _obstacles(self) -> list[str]:
        """Why pods cannot be created, scheduled or started."""
        statuses = [each.get("status", {}) for each in (self._deployment() or {}, *self._pods())]
        conditions = [each for status in statuses for each in status.get("conditions", [])]
        refusals = {each["message"] for each in conditions if each.get("reason") in ("FailedCreate", "Unschedulable")}
        states = [each["state"] for status in statuses for each in status.get("containerStatuses", [])]
        return sorted(refusals | {state["waiting"].get("reason", "") for state in states if "waiting" in state})

    def _is_rolled_out(self) -> bool:
        deployment = self._deployment()
        if not deployment or deployment["status"].get("observedGeneration") != deployment["metadata"]["generation"]:
            return False
        counts = {deployment["status"].get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")}
        return counts == {deployment["spec"]["replicas"]}

    def _wait(self, failure: str, condition: Callable[[], bool]) -> None:
        if self.check_mode or self.wait_seconds is None:
            return
        deadline = time.monotonic() + self.wait_seconds
        while not condition():
            if time.monotonic() > deadline:
                hint = "; ".join(self._obstacles()) or f"see kubectl describe pods --namespace {self.namespace}"
                raise ClusterError(f"the operator {failure} after {self.wait_seconds:g} s: {hint}")
            time.sleep(0.5)


def _check_may_change(live: Body, owner: Owner, replace_crds: bool) -> None:
    if live["kind"] != _CRD:
        if release := annotation(live, "meta.helm.sh/release-name"):
            raise ClusterError(f"{title(live)} belongs to the Helm release {release}; change or remove it with Helm")
        if live["kind"] != "Namespace":
            check_may_change(live, owner)
        return
    schemas = [version.get("schema", {}).get("openAPIV3Schema", {}) for version in live["spec"]["versions"]]
    statuses = [schema["properties"]["status"] for schema in schemas if "status" in schema.get("properties", {})]
    if not replace_crds and any("operator" not in status.get("properties", {}) for status in statuses):
        raise ClusterError(
            f"{title(live)} is another operator's; switch its kind off in the values, "
            "or stop that operator and set shellac_operator_replace_crds"
        )
