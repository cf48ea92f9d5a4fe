"""The body of the module shellac.varnish.cache."""

from __future__ import annotations

import os
from typing import Any, ClassVar

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.deploy import reconciliation
from ..plugin_utils._shellac.cluster.deploy.deployment import Images
from ..plugin_utils._shellac.cluster.deploy.reconciliation import Job
from ..plugin_utils._shellac.cluster.differences import differences, net_changes
from ..plugin_utils._shellac.cluster.operator_run import OperatorRun
from ..plugin_utils._shellac.cluster.removal import remove
from ..plugin_utils._shellac.contracts.errors import InputError, Problem
from ..plugin_utils._shellac.spec.documents import Document, read_manifests
from ..plugin_utils._shellac.spec.manifests import find_manifests
from ..plugin_utils._shellac.spec.resource import API_VERSIONS, check, is_cache


class ActionModule(ClusterAction):
    ARGUMENTS: ClassVar = {
        "manifest": {"type": "raw"},
        "definitions": {"type": "list", "elements": "dict"},
        "name": {"type": "str"},
        "spec": {"type": "dict"},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "agent_image": {"type": "str"},
        "varnish_image": {"type": "str"},
        "wait": {"type": "bool", "default": True},
        "wait_timeout": {"type": "int", "default": 600},
        "delete_claims": {"type": "bool", "default": False},
        "operator_run": {"type": "path"},
    }

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        documents, given = self._documents(arguments)
        images = Images(
            agent=arguments["agent_image"] or os.environ.get("SHELLAC_AGENT_IMAGE", ""),
            first_agent=os.environ.get("SHELLAC_IMAGE", ""),
            varnish=arguments["varnish_image"] or os.environ.get("SHELLAC_VARNISH_IMAGE", ""),
        )
        if arguments["operator_run"]:
            jobs = [Job(document, check(document.data)) for document in documents]
            with self.connect(arguments) as api:
                reconciliation.reconcile(api, jobs, images, OperatorRun.load(arguments["operator_run"]))
            return {"changed": any(job.changes for job in jobs)}

        removing, check_mode = arguments["state"] == "absent", bool(self._task.check_mode)
        wait_seconds = arguments["wait_timeout"] if arguments["wait"] else None
        documents = [each for each in documents if is_cache(each.data) or not removing]
        with self.connect(arguments) as api:
            jobs = [Job(**vars(manifest)) for manifest in find_manifests(documents, given, api.namespace)]
            # A cache can be removed whatever is wrong with its spec.
            if problems := [p for job in jobs for p in job.cache.problems if not (removing and p.field[:4] == "spec")]:
                raise InputError(problems)
            if removing:
                claims = arguments["delete_claims"]
                reconciliation.in_parallel(lambda job: remove(api, job, claims, check_mode, wait_seconds), jobs)
            else:
                for warning in (warning for job in jobs for warning in job.cache.warnings):
                    self._display.warning(str(warning))
                reconciliation.deploy(api, jobs, images, check_mode, wait_seconds, self._display.display)
        return self._result(jobs)

    def _documents(self, arguments: dict[str, Any]) -> tuple[list[Document], str]:
        """The documents, and what to call the place that they came from."""
        given = [option for option in ("manifest", "definitions", "name") if arguments[option]]
        if len(given) != 1:
            cause = "give one of: a file (-e manifest=FILE), a list of definitions, or a name with a spec"
            raise InputError([Problem("", cause)])
        if paths := arguments["manifest"]:
            paths = [self.find_file(str(path), "manifest") for path in (paths if isinstance(paths, list) else [paths])]
            return read_manifests(paths), ", ".join(paths)
        if definitions := arguments["definitions"]:
            return [Document(each, f"definitions[{index}]") for index, each in enumerate(definitions)], "definitions"
        header = {"apiVersion": API_VERSIONS["VinylCache"], "kind": "VinylCache"}
        return [Document(header | {"metadata": {"name": arguments["name"]}, "spec": arguments["spec"]})], "spec"

    def _result(self, jobs: list[Job]) -> dict[str, Any]:
        caches, changes = [], []
        for job in jobs:
            changes += (own := net_changes(job.changes))
            status = job.sighting.status if job.sighting else {}
            ready = bool(job.sighting and job.sighting.ready)
            message = job.failure or (job.hold.message if job.hold else status.get("message", ""))
            for warning in job.warnings + ([message] if message and not job.failure else []):
                self._display.warning(f"{job.cache.namespace}/{job.cache.name}: {warning}")
            caches.append(
                {"name": job.cache.name, "namespace": job.cache.namespace, "changes": [str(each) for each in own]}
                | {"ready": ready, "failed": bool(job.failure), "message": message}
                | {"vcl_hash": status.get("activeVCL", {}).get("hash", "")}
            )
        result = {"changed": bool(changes), "caches": caches}
        if self._task.diff:
            result["diff"] = differences(changes)
        if failures := {job.failure: job for job in jobs if job.failure}:  # one line if the whole cluster is away
            lines = (f"{job.cache.namespace}/{job.cache.name}: {cause}" for cause, job in failures.items())
            result |= {"failed": True, "msg": "\n".join(lines)}
        return result
