"""Renders a cache's VCL: generated from the spec, from a template, or the full override.

Shellac's own part, `shellac.vcl`, goes ahead of the user's subroutines. While the text is put together, marks in it
say which field each line comes from; they are taken out at the end and become the map for compiler errors.
"""

import functools
import hmac
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2

from ..contracts import control, layout, outcomes, ports, tls, tracing
from ..contracts.capacity import Capacity
from ..contracts.config import digest
from ..contracts.topology import Topology, sample_topology
from ..invalidation import front, keys
from ..invalidation.profiles import tag_headers
from . import crawlers, forwarding, identity, matching, quoting, targets
from .context import effective_spec, generated_context, snippet_code
from .errors import GENERATED, RenderedVCL, VCLError, masked, scalars
from .limits import Limits
from .lookups import Lookups, with_reads_of_copies
from .methods import method_pattern
from .outages import outage_context
from .parts import with_parts
from .pools import SERVER_SUFFIX, has_ring, is_generated
from .storage import TAGGED, Storage
from .weaving import hoisted, woven

NO_GUARANTEE = 'lacks `include "shellac.vcl";`, so invalidations are applied as plain bans, with no guarantee'

_INCLUDE = re.compile(r'\binclude\s+"shellac\.vcl"\s*;')
_VERSION = re.compile(r"\bvcl\s+4\.\d\s*;")
_SUBROUTINE = re.compile(r"\bsub\s+vcl_")
# Starts a line of the named field (with its number there), or a generated part of that field (number 0).
_MARK = re.compile("\0([^\0]*)\0(\\d+)\0")
_HAS_DOTS = r"^[^?]*/\.\.?(?:[/?]|$)"
# VCL of your own has none of these.
_OF_GENERATED_VCL = """
generated ring has_peers pools compresses rules presets snippets rate_limits client_acls host_headers
has_variants keyed_cookies esi assembles rule_answers rules_on_hits restores_requests shapes_responses
changes_responses logins rewrites timeouts backend_key crawler_patterns
contexts carries release_key hashed_assets
"""

Line = tuple[str, str, int]  # text, field, line number in the field


@dataclass(frozen=True)
class PodState:
    """What only a running agent knows. The defaults suit a preview."""

    vcl_name: str = "shellac"
    hop_keys: tuple[str, ...] = ("KEY",)  # the first is sent, any is accepted
    sick: frozenset[str] = frozenset()
    capacity: Capacity = Capacity()  # noqa: RUF009  # It is frozen.
    has_agent: bool = True
    ports: Any = ports  # `shellac test` runs varnishd on others


def supports_invalidation(spec: Mapping[str, Any]) -> bool:
    override = spec.get("vcl", {}).get("fullOverride")
    return not override or bool(_INCLUDE.search(quoting.without_comments(override)))


def render_vcl(config: Mapping[str, Any], topology: Topology, state: PodState | None = None) -> RenderedVCL:
    """Without the state of a running pod it is a preview, with placeholders for values that are missing."""
    running, state = state is not None, state or PodState()
    spec = effective_spec(config["spec"])
    if running and is_generated(spec) and has_ring(spec):
        state = replace(state, hop_keys=tuple(_hop_key(key, config) for key in state.hop_keys))
    context: dict[str, Any] = {
        "config": config,
        **vars(state),
        "via_traffic": spec["invalidation"]["viaTraffic"]["enabled"],
        "on_write": spec["invalidation"]["onWrite"] and state.has_agent,
        "tag_headers": tag_headers(spec["invalidation"]["profiles"]),
        "front_headers": front.front_headers(spec),
        **outage_context(spec),
        "limits": Limits.of(state.capacity.threads, ()),
        "storage": Storage.of(spec),
        "has_dots": _HAS_DOTS,
        "lookups": Lookups(),
        "relay_keys": state.hop_keys if spec["invalidation"]["broadcast"]["enabled"] and not is_generated(spec) else (),
        **dict.fromkeys(_OF_GENERATED_VCL.split(), ()),
        "snippet": lambda hook: "",
        "trusted_proxies": spec["trustedProxies"],
        "cache_status": spec["cacheStatus"],
        "trace_ratio": spec.get("traceRatio"),
        "traces": "traceRatio" in spec,
        "logs_outcomes": spec["logging"]["accessLog"]["enabled"],
    }
    hop_keys = state.hop_keys if running else ()
    if is_generated(spec):
        context |= generated_context(spec, topology, state.capacity.threads)
        context["invalidating_methods"] = method_pattern(snippet_code(spec))
        context["read_on_delivery"] = sorted(set(with_reads_of_copies(snippet_code(spec), _hidden(context))[1]))
        context["header_calls"] = hoisted("".join(code for _, code in spec["snippets"].get("header", ())))[1]
        context["snippet"] = functools.partial(_snippet, context)
        lines = _render("main.vcl.j2", context)
        stores = ("hot",) if context["ring"] else ()
        rendered = RenderedVCL("", (), stores)
    elif override := spec["vcl"].get("fullOverride"):
        lines = [
            (text, "spec.vcl.fullOverride", number) for number, text in enumerate(override.rstrip().split("\n"), 1)
        ]
        if supports_invalidation(spec):
            lines = _with_own_part(lines, context)
        elif running and state.has_agent:
            lines = _inserted(_render("bare.vcl.j2", context), lines)
        rendered = RenderedVCL("", ())
    else:
        lines, rendered = _render_template(spec, config["files"], topology, preview=not running)
        # With no endpoints a template may declare no backend, which Varnish refuses.
        lines = [*_with_own_part(lines, context), ("backend shellac_none none;", GENERATED, 0)]
    return replace(
        rendered,
        text="\n".join(text for text, _, _ in lines).removesuffix("\n") + "\n",
        lookups=context["lookups"],
        secrets=lambda: (*hop_keys, *topology.logins.values(), *rendered.secrets()),
        origins=tuple((field, number) for _, field, number in lines),
        stores=tuple({*rendered.stores, TAGGED, *(store["name"] for store in spec["storage"])}),
    )


def edition(config: Mapping[str, Any]) -> str:
    """A digest of the VCL without its addresses. Pods answer each other's requests only if they have the same.

    So whatever a config or a version of Shellac changes, no pod acts on another's rules, keys or rewrites.
    """
    return _edition(json.dumps({field: config[field] for field in ("name", "namespace", "spec")}, sort_keys=True))


def _hop_key(key: str, config: Mapping[str, Any]) -> str:
    return hmac.new(key.encode(), edition(config).encode(), "sha256").hexdigest()[:32]


@functools.lru_cache(2)
def _edition(config_text: str) -> str:
    config = json.loads(config_text)
    return digest(render_vcl(config, sample_topology(config["name"], config["spec"]["backends"])).text)


def before_forks() -> None:
    """The operator's fork server calls this, since compiling the templates costs more than the rest of a deploy."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def _render_template(
    spec: Mapping[str, Any], files: Mapping[str, str], topology: Topology, preview: bool
) -> tuple[list[Line], RenderedVCL]:
    """The lines, and what there is to know about secrets and placeholders in them."""
    from ..templating import (
        TemplateError,
        render_template,  # most caches have no template, and the agent is small
    )

    vcl = spec["vcl"]
    delimiters = vcl.get("delimiters")
    files = files if "configMap" in vcl else {"template": vcl["template"]}

    def field(file: str) -> str:
        return f"spec.vcl.configMap[{file}]" if "configMap" in vcl else "spec.vcl.template"

    try:
        output = render_template(
            files,
            vcl["configMap"]["entrypoint"] if "configMap" in vcl else "template",
            syntax=vcl.get("syntax"),
            dialect=vcl.get("dialect"),
            delimiters=(delimiters["left"], delimiters["right"]) if delimiters else None,
            topology=topology,
            zone_routing=spec["zoneRouting"],
            preview=preview,
        )
    except TemplateError as error:
        hidden = scalars([topology.secrets, topology.environment])
        raise VCLError(
            field(error.file), error.line, masked(error.cause, (each for each in hidden if len(each) > 3))
        ) from None
    lines = []
    for number, text in enumerate(output.text.split("\n"), 1):
        file, line = output.origin(number)
        lines.append((text, field(file), line))
    quotable = "\n".join([*files.values(), *scalars(topology.values)])
    return lines, RenderedVCL("", (), complete=output.complete, secrets=output.secret_texts, quotable=quotable)


def _with_own_part(lines: list[Line], context: dict[str, Any]) -> list[Line]:
    """It adds to `context` what shellac.vcl has to know about the user's VCL."""
    code, read = with_reads_of_copies("\n".join(text for text, _, _ in lines), _hidden(context))
    code = woven(code, has_stale=bool(context["stale"]))
    lines = [(text, field, number) for text, (_, field, number) in zip(code.split("\n"), lines, strict=True)]
    code = quoting.without_comments(code)
    context |= {"lookups": Lookups.of(code), "read_on_delivery": sorted(set(read))}
    context["invalidating_methods"] = method_pattern(code)
    return _inserted(_render("main.vcl.j2", context), lines) + _render("closing.vcl.j2", context)


def _inserted(own: list[Line], lines: list[Line]) -> list[Line]:
    """Puts Shellac's lines in the place of the `include` of shellac.vcl, or else behind the version."""
    code = quoting.without_comments("\n".join(text for text, _, _ in lines))
    include = _INCLUDE.search(code)
    place = include or _VERSION.search(code)
    if not place:
        raise VCLError(lines[0][1], 1, "the VCL must start with its version, such as `vcl 4.1;`")
    first, last = code.count("\n", 0, place.start()), code.count("\n", 0, place.end())
    if include and _SUBROUTINE.search(code, 0, include.start()):
        raise VCLError(*lines[first][1:], 'put `include "shellac.vcl";` ahead of the first subroutine')
    cut = place.start() if include else place.end()
    before = lines[first if include else last][0][: cut - code.rfind("\n", 0, cut) - 1]
    after = lines[last][0][place.end() - code.rfind("\n", 0, place.end()) - 1 :]
    head = lines[: first if include else last]
    return [*head, (before, *lines[first][1:]), *own, (after, *lines[last][1:]), *lines[last + 1 :]]


def _hidden(context: Mapping[str, Any]) -> list[str]:
    return ["xkey", "x-url", "x-host", *(header.name for header in context["tag_headers"])]


def _render(name: str, context: Mapping[str, Any]) -> list[Line]:
    lines = []
    section = GENERATED
    for text in _environment().get_template(name).render(with_parts(context)).split("\n"):
        field, number = section, 0
        if mark := _MARK.search(text):
            text, field, number = _MARK.sub("", text), mark[1], int(mark[2])
            section = field
        lines.append((text, field, number))
    return lines


def _snippet(context: Mapping[str, Any], hook: str, indent: int = 4) -> str:
    result = "".join(f"    call {name};\n" for caller, name in context["header_calls"] if caller == hook)
    for field, code in context["snippets"].get(hook, ()):
        code = with_reads_of_copies(code, _hidden(context))[0]
        code = woven(code, re.sub("[A-Z]", r"_\g<0>", hook).lower(), has_stale=True)
        code = hoisted(code)[0] if hook == "header" else code
        if context["ring"] and hook.startswith("vclBackend"):
            # On the owner of an object the connection is another pod's.
            code = quoting.replace_word(code, "client.ip", 'var.get_ip("shellac.client")')
        margin = " " * indent
        inner = "" if '{"' in code or '"""' in code else margin  # a long string would take the margin in
        result += f"{margin}{_section(field)}\n"
        for number, text in enumerate(code.replace("\0", "").rstrip().split("\n"), 1):
            result += f"\0{field}\0{number}\0{inner if text else ''}{text}\n"
    return result


def _section(field: str) -> str:
    return f"\0{field}\0{0}\0# {field}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    for module in (
        control,
        crawlers,
        forwarding,
        front,
        identity,
        keys,
        layout,
        matching,
        outcomes,
        targets,
        tls,
        tracing,
    ):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.globals["SERVER_SUFFIX"] = SERVER_SUFFIX
    environment.filters["section"] = _section
    for each in (quoting.string, quoting.blob, quoting.pattern, quoting.number, quoting.seconds, quoting.verbatim):
        environment.filters[each.__name__] = each
    return environment
