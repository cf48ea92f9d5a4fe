"""Which images a cache's pods get, where its spec names none.

The agent is the one that came with this installation. The Varnish image changes only when someone names another.
"""

from dataclasses import dataclass

from ...contracts.errors import InputError, Problem
from ...contracts.version import VERSION
from ...objects import PodSettings
from ...spec.resource import Checked
from ...spec.varnish_versions import DEFAULT_VARNISH_IMAGE
from ..connection import Body
from ..state import State


@dataclass(frozen=True)
class Images:
    """An installation's settings, for specs that name no image."""

    agent: str = ""
    default_agent: str = ""  # the one that came with this installation
    varnish: str = ""
    default_varnish: str = DEFAULT_VARNISH_IMAGE  # for new caches
    keeps_agent: bool = False  # the default replaces only an agent of another version


def choose_settings(cache: Checked, images: Images, state: State, stateful_set: Body | None) -> PodSettings:
    containers = stateful_set["spec"]["template"]["spec"]["containers"] if stateful_set else []
    running = {each["name"]: each["image"] for each in containers}
    kept_agent = state.agent_image or _unless_named(cache.spec["agent"], running.get("agent"))
    agent = images.agent or _new_default(images, state) or kept_agent or images.default_agent
    varnish = images.varnish or state.varnish_image or _unless_named(cache.spec, running.get("varnish"))
    if not (agent or "image" in cache.spec["agent"]):
        cause = "is not set, and there is no default: build the image with `make image`, and give its name here"
        problem = Problem("spec.agent.image", f"{cause}, in shellac_agent_image or in SHELLAC_IMAGE")
        raise InputError([cache.in_own_terms(problem)])
    return PodSettings(agent, varnish or images.default_varnish)


def remember(cache: Checked, images: Images, settings: PodSettings, state: State) -> None:
    """Notes in the state what `choose_settings` needs next time, even if the StatefulSet is gone by then."""
    if "image" not in cache.spec["agent"]:
        state.default_agent_image = _new_default(images, state) or state.default_agent_image
        state.agent_image, state.agent_version = settings.agent_image, VERSION
    if "image" not in cache.spec:
        state.varnish_image = settings.varnish_image


def _new_default(images: Images, state: State) -> str:
    """Empty while the installation is the one of the last deploy, so that an image chosen over its default stays."""
    is_same = images.keeps_agent or images.default_agent == state.default_agent_image
    return "" if is_same and state.agent_version == VERSION else images.default_agent


def _unless_named(fields: Body, running: str | None) -> str | None:
    """An image that the spec names is not one to go back to when it no longer does."""
    return None if "image" in fields else running
