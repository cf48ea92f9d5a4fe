"""Decides what language a template is written in, where the resource does not say.

Each peer has its own delimiters and field names, so the actions of a template give its author away.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

ANGLES = ("<<", ">>")
BRACES = ("{{", "}}")
DIALECTS = {"k8s-httpcache-legacy": ANGLES, "k8s-httpcache": ANGLES, "kube-httpcache": BRACES, "ibm": BRACES}

_GO_ACTION = re.compile(
    r"""^-?\s*(?:/\*|(?:range|if|with|define|template|block)\s|end\s*-?$|\w+ +["`\d])|(?:^|[\s(-])(?:\$|\.[A-Z])"""
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_JINJA_ACTION = re.compile(r"""^[-+]?\s*(?:["'(\[\d]|[a-z_]\w*\s*(?:[.\[(|~]|-?$))""")


@dataclass(frozen=True)
class Language:
    syntax: str  # "go", "jinja", or "plain" for VCL with no action in it
    dialect: str
    delimiters: tuple[str, str]


def jinja_tags(delimiters: tuple[str, str], sign: str) -> tuple[str, str]:
    """`<< >>` has the blocks `<% %>` and the comments `<# #>`, just as `{{ }}` has `{% %}` and `{# #}`."""
    return delimiters[0][0] + sign, sign + delimiters[1][-1]


def _actions(text: str, delimiters: tuple[str, str]) -> list[str]:
    left, right = delimiters
    pieces = (piece.partition(right) for piece in text.split(left, 5000)[1:])
    return [action[:1000] for action, closed, _ in pieces if closed]


def _go_actions(text: str, delimiters: tuple[str, str]) -> list[str]:
    return [action for action in _actions(text, delimiters) if _GO_ACTION.search(_QUOTED.sub('""', action))]


def _has_jinja_blocks(text: str, delimiters: tuple[str, str]) -> bool:
    start = re.escape(jinja_tags(delimiters, "%")[0])
    return bool(re.search(start + r"[-+]?\s*(?:for|if|set|include|import|from|macro|extends|raw|with|filter)\b", text))


def _has_jinja(text: str, delimiters: tuple[str, str]) -> bool:
    return any(map(_JINJA_ACTION.search, _actions(text, delimiters))) or bool(
        _actions(text, jinja_tags(delimiters, "#"))
    )


def _dialect(actions: str, delimiters: tuple[str, str], files: Mapping[str, str]) -> str:
    def uses(fields: str) -> bool:
        return bool(re.search(rf"\.(?:{fields})\b", actions))

    if uses("Endpoints|LocalEndpoints|RemoteEndpoints|Labels|Annotations"):
        return "k8s-httpcache"
    if uses("PodName|VarnishNodes|TargetPort|VarnishPort|NodeLabels"):
        return "ibm"
    if uses("PrimaryFrontend|PrimaryBackend|Env"):
        return "kube-httpcache"
    if delimiters != BRACES or uses("Values|Secrets|LocalZone"):
        return "k8s-httpcache-legacy"
    if uses("IP"):
        return "ibm" if not uses("Name") and any(name.endswith(".tmpl") for name in files) else "k8s-httpcache-legacy"
    return "kube-httpcache"


def detect(
    files: Mapping[str, str], syntax: str | None, dialect: str | None, delimiters: tuple[str, str] | None
) -> Language:
    text = "\n".join(files.values())
    if dialect and syntax != "jinja":
        return Language("go", dialect, delimiters or DIALECTS[dialect])
    if syntax == "jinja":
        return Language("jinja", "", delimiters or ANGLES)
    candidates = [delimiters] if delimiters else [ANGLES, BRACES]
    if not syntax:
        for pair in candidates:
            if _has_jinja_blocks(text, pair):
                return Language("jinja", "", pair)
    pair = max(candidates, key=lambda pair: len(_go_actions(text, pair)))
    if syntax == "go" or _go_actions(text, pair):
        return Language("go", _dialect(" ".join(_actions(text, pair)), pair, files), pair)
    # A lone `{{ name }}` is more likely part of an error page's script than a template.
    return Language("jinja" if _has_jinja(text, candidates[0]) else "plain", "", candidates[0])
