"""Go back to a config from the history in NAME-vcl.

It takes a deploy's way: permissions first, then one agent compiles it, and only then is it published. Agents follow the
files of `vcl.configMap` as they change, so those are put back too. The operator would repair all of this as drift, so
its resource has to be paused.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ... import objects
from ...contracts import names
from ...contracts.agent_status import vcl_problem
from ...contracts.config import Config
from ...contracts.errors import ClusterError, refusal
from ...objects import publication
from ...spec import documents
from ..agents import AgentError, Pod
from ..applier import Applier, Change, key_of
from ..connection import Body
from ..deploy.canary import Canary
from ..differences import differences, net_changes
from ..holdings import owner_of
from ..lock import exclusively
from ..state import State, own_key
from .running import Outcome, RunningCache, wait_for

_WAIT_SECONDS = 120


def history(cache: RunningCache) -> list[Body]:
    """The newest first, each with the fields in which it differs from the one before it."""
    published = publication.Publication.read(cache.config_map())
    roles = [("candidate", published.candidate), ("active", published.active)]
    entries = [(role, each) for role, each in [*roles, *(("earlier", each) for each in published.history)] if each]
    olders = [*(config for _, config in entries[1:]), None]
    return [
        {"hash": config["hash"], "state": role, "changed": _changed_fields(older, config) if older else []}
        for (role, config), older in zip(entries, olders, strict=False)
    ]


def _changed_fields(before: Mapping[str, Any], after: Mapping[str, Any], path: str = "") -> list[str]:
    changed: list[str] = []
    for key in (key for key in {**before, **after} if before.get(key) != after.get(key) and path + key != "hash"):
        old, new = before.get(key) or {}, after.get(key) or {}
        nested = isinstance(old, dict) and isinstance(new, dict)
        changed += _changed_fields(old, new, f"{path}{key}.") if nested else [path + key]
    return changed


def roll_back(cache: RunningCache, to: str | None, *, pause: bool = False, check_mode: bool = False) -> Outcome:
    changes: list[Change] = []

    def new_applier() -> Applier:
        custom = cache.custom_resource() or None
        labels = cache.stateful_set["metadata"]["labels"] if custom else {}
        applier = Applier(cache.api, custom, labels, check_mode=check_mode, whose=owner_of(cache.named, custom))
        applier.changes = changes
        return applier

    def attempt(applier: Applier) -> tuple[Config, bool]:
        published = publication.Publication.read(cache.config_map())
        canary = _canary(cache)
        target = _choose(cache, published, to, bool(canary))
        if published.configs == [target] and not (canary or _edited_files(cache, target)):
            return target, False
        _pause(cache, pause, check_mode)
        _publish(cache, applier, target)
        if canary and not check_mode:
            cache.ask(canary, "DELETE", "/v1/config")
        return target, True

    target, is_change = exclusively(cache.named, new_applier, attempt)
    outcome = Outcome(f"{cache} runs the VCL {target['hash']}.", facts={"vcl_hash": target["hash"]})
    outcome.persistence, outcome.git_will_undo = _persistence(cache, target), bool(cache.owner)
    if not is_change:
        return outcome
    outcome.changed, outcome.diff = True, differences(net_changes(changes))
    if check_mode:
        outcome.message = f"{cache} would go back to the VCL {target['hash']}."
    elif behind := wait_for(lambda: _behind(cache, target), _WAIT_SECONDS):
        outcome.failed, outcome.message = True, f"The VCL {target['hash']} is published, but not active on {behind}."
    else:
        outcome.message = f"{cache} went back to the VCL {target['hash']}."
    return outcome


def _canary(cache: RunningCache) -> Pod | None:
    """The pod that runs a new VCL ahead of the others."""
    state = State.read(cache.api.get("v1", "ConfigMap", cache.namespace, f"{cache.name}-state"))
    canary = Canary.read(state.canary)
    named = [pod for pod in cache.pods() if pod.name == canary.pod]
    runs_it = any(each["vcl"]["hash"] == canary.hash for each in cache.agents.statuses(named).values())
    return named[0] if runs_it else None


def _choose(cache: RunningCache, published: publication.Publication, to: str | None, on_trial: bool) -> Config:
    known = [config for config in (published.active, *published.history) if config]
    if to:
        if len(matching := [config for config in known if config["hash"].startswith(to)]) != 1:
            hashes = ", ".join(config["hash"] for config in known) or "none"
            raise refusal(f"{to} names {'more than one' if matching else 'no'} VCL of {cache}; it has {hashes}")
        return matching[0]
    if published.active and (on_trial or published.candidate or _edited_files(cache, published.active)):
        return published.active
    if not published.history:
        raise refusal(f"{cache} has no earlier VCL")
    return published.history[0]


def _followed_files(config: Config) -> Body | None:
    return None if "pinned" in config else config["spec"]["vcl"].get("configMap")


def _edited_files(cache: RunningCache, config: Config) -> Body | None:
    """The ConfigMap that agents take this config's files from, if it no longer holds them."""
    source = _followed_files(config)
    live = cache.api.get("v1", "ConfigMap", cache.namespace, source["name"]) if source else None
    return live if live and not documents.holds_files(live, config["files"]) else None


def _persistence(cache: RunningCache, target: Config) -> str:
    if not cache.owner:
        return "The next deploy will undo this: correct the manifest first."
    source = _followed_files(target)
    files = f", or when the ConfigMap {source['name']} is synced" if source else ""
    return f"Git will undo this when spec.paused is false again{files}: revert the commit first."


def _pause(cache: RunningCache, pause: bool, check_mode: bool) -> None:
    if not (custom := cache.custom_resource()) or custom["spec"].get("paused"):
        return
    undone = f"the operator runs {cache}, and Git would undo a rollback within seconds: revert the commit"
    if cache.kind != "VinylCache":
        raise refusal(f"{undone}; a {cache.kind} cannot be paused")
    if not pause:
        raise refusal(f"{undone}, or ask to pause the operator for this cache")
    if not check_mode:
        cache.api.patch(custom, {"spec": {"paused": True}})


def _publish(cache: RunningCache, applier: Applier, target: Config) -> None:
    named = cache.named
    published = publication.Publication.read(applier.read(own_key(named, "ConfigMap", "-vcl")))
    configs = [*published.configs, target]
    services = (applier.read(("v1", "Service", *each)) for each in objects.access.foreign_services(configs))
    consenting = [each["metadata"] for each in services if each and names.consents(each, cache.namespace)]
    access = objects.access_objects(named, configs, consenting)
    state = State.read(applier.read(own_key(named, "ConfigMap", "-state")))
    state.objects = [list(key) for key in sorted({*state.keys, *map(key_of, access)})]
    for body in (state.config_map(named), *access):
        applier.apply(body)
    # In check mode the agents have not been given access to what the config reads.
    if not (applier.check_mode and applier.changes):
        applier.meanwhile(lambda: _compile_on_one_pod(cache, target))
    applier.apply(replace(state, accepted="", runs=[], wanted={}).config_map(named))  # Runs that wait are overtaken.
    if edited := _edited_files(cache, target):
        applier.replace_data(edited, target["files"])
    applier.apply(objects.vcl_config_map(named, published.with_active(target)))


def _compile_on_one_pod(cache: RunningCache, target: Config) -> None:
    """With no agent to ask it goes ahead: the config has compiled before, and nothing serves."""
    for pod in sorted((pod for pod in cache.pods() if pod.has_agent), key=lambda pod: not pod.ready):
        try:
            refused = cache.agents.load(pod, target, "dryRun=true")
        except AgentError:
            continue
        if refused:
            raise refusal(f"the VCL {target['hash']} no longer loads: {vcl_problem(refused)}")
        return


def _behind(cache: RunningCache, target: Config) -> str:
    if publication.Publication.read(cache.config_map()).wanted_hash != target["hash"]:
        raise ClusterError("a later run has overtaken this rollback; the later one holds")
    running = [pod for pod in cache.pods() if pod.has_agent and not pod.terminating]
    answers = cache.agents.statuses(running)
    current = [
        name for name, each in answers.items() if each["vcl"]["hash"] == target["hash"] and not each["vcl"]["error"]
    ]
    return ", ".join(pod.name for pod in running if pod.name not in current)
