"""One application's cookies, paths and invalidation, as rules and snippets over the generated VCL.

A preset is safe twice over. Its rules pass every request that has one of the application's session cookies. Every
other request loses all of its cookies before the lookup, so a stored page was always fetched as nobody, even when a
plugin logs users in with a cookie that the preset has never heard of. The cookies go at the very end of `vcl_recv`,
in a subroutine of the built-in VCL, so that the user's own rules and snippets still see them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import api, drupal, magento, plone, wordpress
from .application import Application

_APPLICATIONS: dict[str, Application] = {
    "plone": plone.APPLICATION,
    "magento": magento.APPLICATION,
    "drupal": drupal.APPLICATION,
    "wordpress": wordpress.APPLICATION,
    "api": api.APPLICATION,
}


@dataclass(frozen=True)
class Preset:
    rules: list[dict[str, Any]]  # as in a checked spec
    profiles: list[str]
    esi: bool
    snippets: Mapping[str, str]
    origin_prefix: str  # what the origin's own path of a page has ahead of the public one


def expand(spec: Mapping[str, Any]) -> Preset:
    name = spec["preset"]
    application = plone.with_site(**spec["plone"]) if name == "plone" and spec.get("plone") else _APPLICATIONS[name]
    return Preset(
        application.rules(name), [application.profile], application.esi, application.snippets, application.origin_prefix
    )
