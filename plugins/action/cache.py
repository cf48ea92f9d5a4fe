"""The body of the module shellac.varnish.cache."""

import os
from collections.abc import Mapping
from typing import Any

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.ansible.cache_results import entry_for, resumed
from ..plugin_utils._shellac.cluster.connection import Cluster
from ..plugin_utils._shellac.cluster.deploy.images import Images
from ..plugin_utils._shellac.cluster.deploy.play import Play
from ..plugin_utils._shellac.cluster.deploy.reconciliation import Reconciliation
from ..plugin_utils._shellac.cluster.deploy.targets import Target, in_parallel
from ..plugin_utils._shellac.cluster.differences import differences
from ..plugin_utils._shellac.cluster.operations.running import find_cache
from ..plugin_utils._shellac.cluster.operations.running_spec import patched_resource
from ..plugin_utils._shellac.cluster.operator_run import OperatorRun
from ..plugin_utils._shellac.cluster.removal import remove
from ..plugin_utils._shellac.contracts.errors import ClusterError, InputError, refusal
from ..plugin_utils._shellac.spec.documents import Document, read_manifests
from ..plugin_utils._shellac.spec.manifests import find_manifests
from ..plugin_utils._shellac.spec.resource import API_VERSIONS, check, is_cache

Arguments = dict[str, Any]


class ActionModule(ClusterAction):
    def perform(self, arguments: Arguments) -> dict[str, Any]:
        if arguments["step"] and arguments["state"] == "absent":
            raise refusal("is a step of a deploy, and cannot go with state=absent", "step")
        if arguments["definitions"] == [] and not (arguments["manifest"] or arguments["name"]):
            return {"changed": False, "caches": []}
        documents, given = ([], "spec") if arguments["state"] == "patched" else self._documents(arguments)
        if arguments["operator_run"]:
            return self._reconcile([Target(each, check(each.data)) for each in documents], arguments)
        if arguments["state"] == "absent":
            documents = [each for each in documents if is_cache(each.data)]
        if arguments["step"] == "validate" and arguments["state"] == "present":
            return self._result(
                self._targets(documents, given, self._default_namespace(arguments), arguments), arguments
            )
        with self.connect(arguments) as api:
            if arguments["state"] == "patched":
                documents = [self._patched(api, arguments)]
            targets = self._targets(documents, given, api.namespace, arguments)
            if arguments["state"] == "patched":
                targets[0].merge = lambda: self._patched(api, arguments | {"name": targets[0].cache.name})
            if arguments["state"] == "absent":
                options = arguments["delete_claims"], self._task.check_mode, _wait_seconds(arguments)
                in_parallel(lambda target: remove(api, target, *options), targets)
            else:
                self._deploy(api, targets, arguments)
        return self._result(targets, arguments)

    def _documents(self, arguments: Arguments) -> tuple[list[Document], str]:
        """The documents, and what to call the place that they came from."""
        given = [option for option in ("manifest", "definitions", "name") if arguments[option]]
        if len(given) != 1:
            cause = "give one of: a file (-e manifest=FILE), a list of definitions, or a name with a spec"
            raise refusal(cause)
        if paths := arguments["manifest"]:
            paths = [self.find_file(str(path), "manifest") for path in (paths if isinstance(paths, list) else [paths])]
            return read_manifests(paths), ", ".join(paths)
        if definitions := arguments["definitions"]:
            return [Document(each, f"definitions[{index}]") for index, each in enumerate(definitions)], "definitions"
        header = {"apiVersion": API_VERSIONS["VinylCache"], "kind": "VinylCache"}
        return [Document(header | {"metadata": {"name": arguments["name"]}, "spec": arguments["spec"]})], "spec"

    def _default_namespace(self, arguments: Arguments) -> str:
        """Validation needs no cluster, and so no kubeconfig."""
        try:
            with self.connect(arguments) as api:
                return api.namespace
        except ClusterError:
            return str(arguments["namespace"] or "default")

    def _patched(self, api: Cluster, arguments: Arguments) -> Document:
        if arguments["manifest"] or arguments["definitions"]:
            raise refusal("patched takes a name and a part of a spec, not a whole resource", "state")
        return Document(patched_resource(find_cache(api, arguments["name"]), arguments["spec"] or {}))

    def _targets(self, documents: list[Document], given: str, namespace: str, arguments: Arguments) -> list[Target]:
        targets = [Target(**vars(manifest)) for manifest in find_manifests(documents, given, namespace)]
        problems = [problem for target in targets for problem in target.cache.problems]
        if arguments["state"] == "absent":  # a cache can be removed whatever is wrong with its spec
            problems = [problem for problem in problems if not problem.field.startswith("spec")]
        if problems:
            raise InputError(problems)
        if arguments["state"] != "absent" and not arguments["previous_step"]:
            for warning in (warning for target in targets for warning in target.cache.warnings):
                self._display.warning(str(warning))
        return resumed(targets, arguments["previous_step"], arguments["step"])

    def _deploy(self, api: Cluster, targets: list[Target], arguments: Arguments) -> None:
        step, seconds = arguments["step"], _wait_seconds(arguments)
        play = Play(api, _images(arguments), self._task.check_mode, self._display.display)
        targets = [target for target in targets if not target.failure]
        if step == "try_vcl":
            in_parallel(play.try_vcl, targets)
        if step in (None, "apply"):
            in_parallel(play.apply, targets)
        if step in (None, "wait") and seconds is not None and not play.check_mode:
            if step == "wait":
                in_parallel(play.resume, [target for target in targets if not target.applied])
            play.wait(targets, seconds)

    def _reconcile(self, targets: list[Target], arguments: Arguments) -> dict[str, Any]:
        """A resource's trouble goes into its status and its result. It fails no task, which would stop the others."""
        for target in targets:
            target.failure = "; ".join(map(str, target.cache.problems))
        resumed(targets, arguments["previous_step"], arguments["step"])
        if arguments["step"] in (None, "apply"):
            with self.connect(arguments) as api:
                operator = Reconciliation(api, _images(arguments), OperatorRun.load(arguments["operator_run"]))
                in_parallel(operator.apply, targets)
        return {
            "changed": any(target.changes for target in targets),
            "caches": [entry_for(target, arguments["step"]) for target in targets],
        }

    def _result(self, targets: list[Target], arguments: Arguments) -> dict[str, Any]:
        caches = [entry_for(target, arguments["step"]) for target in targets]
        for target, entry in zip(targets, caches, strict=True):
            for warning in target.warnings + ([entry["message"]] if entry["message"] and not target.failure else []):
                self._display.warning(f"{target}: {warning}")
        changes = [change for target in targets for change in target.net_changes]
        result: dict[str, Any] = {"changed": bool(changes), "caches": caches}
        if self._task.diff:
            result["diff"] = differences(changes)
        failures: dict[str, list[str]] = {}
        for target in (target for target in targets if target.failure):
            failures.setdefault(target.failure, []).append(str(target))
        if failures:
            result["msg"] = "\n".join(f"{', '.join(names)}: {cause}" for cause, names in failures.items())
            result["failed"] = not arguments["keep_going"] or all(target.failure for target in targets)
        return result


def _wait_seconds(arguments: Arguments) -> float | None:
    return arguments["wait_timeout"] if arguments["wait"] else None


def _images(arguments: Arguments) -> Images:
    # A patch changes what it names and nothing else, whatever the shell that runs it has set. Only an agent of another
    # version cannot stay.
    is_patch = arguments["state"] == "patched"
    settings: Mapping[str, str] = {} if is_patch else os.environ
    chosen, own = (os.environ.get(name, "") for name in ("SHELLAC_AGENT_IMAGE", "SHELLAC_IMAGE"))
    return Images(
        agent=arguments["agent_image"] or ("" if is_patch else chosen),
        default_agent=chosen or own if is_patch else own,
        keeps_agent=is_patch,
        varnish=arguments["varnish_image"] or settings.get("SHELLAC_VARNISH_IMAGE", ""),
        default_varnish=settings.get("SHELLAC_DEFAULT_VARNISH_IMAGE") or Images.default_varnish,
    )
