"""One application's cookies, paths and invalidation, as rules and snippets over the generated VCL.

A site's preset is safe twice over. Its rules pass every request that has one of the application's session cookies.
Every other request loses its cookies before the lookup, but for those that choose a language, which go into the key.
So a stored page was always fetched as nobody, even when a plugin logs users in with a cookie that the preset has never
heard of. The cookies go at the very end of `vcl_recv`, so that the user's own rules and snippets still see them.
A shop's session is the exception: it goes with the fetch, and the response says whether it may be shared.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..rules import DEFAULT_TTL, marked
from . import api, django, drupal, magento, mediawiki, nextjs, plone, shopware, wordpress
from .application import Application

_APPLICATIONS: dict[str, Application] = {
    "plone": plone.APPLICATION,
    "magento": magento.APPLICATION,
    "drupal": drupal.APPLICATION,
    "wordpress": wordpress.APPLICATION,
    "nextjs": nextjs.APPLICATION,
    "django": django.APPLICATION,
    "mediawiki": mediawiki.APPLICATION,
    "shopware": shopware.APPLICATION,
    "api": api.APPLICATION,
}


@dataclass(frozen=True)
class Preset:
    """One use of a preset, by the spec or by a rule."""

    field: str
    application: Application
    rules: list[dict[str, Any]]  # as in a checked spec
    chosen_by: Mapping[str, Any] | None  # the rule
    mark: str  # empty if it is for every request

    @property
    def condition(self) -> str:
        return marked(self.mark) if self.mark else "true"

    def snippets(self) -> Iterable[tuple[str, str]]:
        for hook, code in self.application.snippets.items():
            indented = "".join(f"    {line}" for line in code.splitlines(keepends=True))
            yield hook, f"if ({self.condition}) {{\n{indented}}}\n" if self.mark else code


def presets_of(spec: Mapping[str, Any]) -> list[Preset]:
    """A request has the last one that matches it."""
    uses: list[tuple[str, Mapping[str, Any]]] = [("spec.preset", spec)] if spec.get("preset") else []
    uses += [(f"spec.rules[{index}].preset", rule) for index, rule in enumerate(spec["rules"]) if "preset" in rule]
    presets = []
    for number, (field, user) in enumerate(uses):
        name, site = user["preset"], user.get("plone") or spec.get("plone")
        application = plone.with_site(**site) if name == "plone" and site else _APPLICATIONS[name]
        mark = "" if user is spec and len(uses) == 1 else f"p{number}"
        scope = {"field": field} | ({"within": mark} if mark else {})
        rules = [rule | scope for rule in application.rules(name, spec.get("defaultTtl", DEFAULT_TTL))]
        presets.append(Preset(field, application, rules, None if user is spec else user, mark))
    return presets


def for_sites(presets: Iterable[Preset]) -> str:
    """The condition that a request has a site's preset; empty if none can."""
    return any_of(preset for preset in presets if preset.application.is_site)


def any_of(presets: Iterable[Preset]) -> str:
    conditions = [preset.condition for preset in presets]
    return f"({' || '.join(conditions)})" if conditions[1:] else "".join(conditions)
