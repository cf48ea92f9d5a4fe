"""Which images, and which revision of Shellac's own parts, a cache's pods get.

A newer Shellac alone restarts no pod. If the spec, rendered with what the cache has, gives the template that it runs,
then its user has changed nothing that needs new pods, and all of that is kept. Otherwise the pods are replaced anyway,
and they get this release's parts and agent. The Varnish image changes only when someone names another.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...contracts.errors import InputError, Problem
from ...objects import PodSettings, released
from ...objects.pod import TEMPLATE_ANNOTATION, pod_template
from ...spec.resource import Checked
from ...spec.varnish_versions import DEFAULT_VARNISH_IMAGE
from ..applier import annotation
from ..connection import Body
from ..state import State


@dataclass(frozen=True)
class Images:
    """An installation's settings, for specs that name no image."""

    agent: str = ""
    default_agent: str = ""  # the one that came with this release, for pods that are new anyway
    varnish: str = ""
    default_varnish: str = DEFAULT_VARNISH_IMAGE  # for new caches


def choose_settings(cache: Checked, images: Images, state: State, stateful_set: Body | None) -> PodSettings:
    template = stateful_set["spec"]["template"] if stateful_set else None
    running = {each["name"]: each["image"] for each in template["spec"]["containers"]} if template else {}
    agent = state.agent_image or _unless_named(cache.spec["agent"], running.get("agent")) or images.default_agent
    varnish = state.varnish_image or _unless_named(cache.spec, running.get("varnish")) or images.default_varnish
    kept = PodSettings(images.agent or agent, images.varnish or varnish)
    if not (kept.agent_image or "image" in cache.spec["agent"]):
        cause = "is not set, and there is no default: build the image with `make image`, and give its name here"
        problem = Problem("spec.agent.image", f"{cause}, in shellac_agent_image or in SHELLAC_IMAGE")
        raise InputError([cache.in_own_terms(problem)])
    if running_digest := annotation(template, TEMPLATE_ANNOTATION) or state.pod_template:
        with_old_agent = replace(kept, probes_agent=True)
        for settings in (kept, with_old_agent, replace(with_old_agent, revision=released.REVISION)):
            if annotation(pod_template(cache, settings), TEMPLATE_ANNOTATION) == running_digest:
                return settings
    # An image that someone chose over this same default stays.
    if images.default_agent not in ("", state.default_agent_image) and not images.agent:
        return replace(kept, agent_image=images.default_agent)
    return kept


def remember(
    cache: Checked, images: Images, settings: PodSettings, state: State, wanted: Body, live: Body | None
) -> None:
    """Notes in the state what `choose_settings` needs next time, even if the StatefulSet is gone by then."""
    state.pod_template = annotation(wanted["spec"]["template"], TEMPLATE_ANNOTATION) or ""
    if not live or annotation(live["spec"]["template"], TEMPLATE_ANNOTATION) != state.pod_template:
        state.default_agent_image = images.default_agent or state.default_agent_image
    if "image" not in cache.spec["agent"]:
        state.agent_image = settings.agent_image
    if "image" not in cache.spec:
        state.varnish_image = settings.varnish_image


def _unless_named(fields: Body, running: str | None) -> str | None:
    """An image that the spec names is not one to go back to when it no longer does."""
    return None if "image" in fields else running
