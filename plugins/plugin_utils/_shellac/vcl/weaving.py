"""Small edits to the user's VCL, so that it works together with Shellac's part. Lines stay where they are."""

import re

from . import quoting

_RESTARTS = '(req.restarts - var.get_int("shellac.own_restarts"))'
_HOOKS = re.compile("vcl_(?:recv|hash|hit|miss|pass|pipe|deliver|synth|backend_(?:fetch|response|error))")
_PLACES = re.compile(r"\bsub\s+(?P<subroutine>[\w.-]+)\s*\{|\breturn\s*\(\s*(?P<action>\w+)")


def woven(code: str, subroutine: str = "", *, has_stale: bool) -> str:
    """`subroutine` is the one that the code stands in, if it is a snippet.

    A `return` would skip the subroutines in closing.vcl.j2, so it gets a call of its own ahead of it.
    """
    calls = {
        ("vcl_backend_fetch", "fetch"): "call shellac_begin_fetch",
        ("vcl_backend_response", "deliver"): "call shellac_end_response",
        ("vcl_backend_response", "pass"): "set beresp.uncacheable = true; call shellac_end_response",
    }
    if has_stale:
        failures = [("vcl_backend_error", "deliver")]
        failures += [(f"vcl_backend_{name}", "abandon") for name in ("response", "error")]
        calls |= dict.fromkeys(failures, "call shellac_fall_back")
    pieces, position = [], 0
    for place in _PLACES.finditer(quoting.without_texts(code)):
        subroutine = place["subroutine"] or subroutine
        if call := calls.get((subroutine, place["action"])):
            pieces += [code[position : place.start()], f"{call}; "]
            position = place.start()
    return quoting.replace_word("".join(pieces) + code[position:], "req.restarts", _RESTARTS)


def hoisted(header: str) -> tuple[str, list[tuple[str, str]]]:
    """The snippet `header` stands ahead of Varnish's subroutines, but must not run ahead of Shellac's part of them.

    So those that it defines get other names. Also returns the hook that has to call each.
    """
    calls: list[tuple[str, str]] = []

    def renamed(previous: str, word: str) -> str:
        if previous != "sub" or not _HOOKS.fullmatch(word):
            return word
        calls.append((re.sub("_(.)", lambda match: match[1].upper(), word), f"shellac_header_{len(calls)}"))
        return calls[-1][1]

    return quoting.map_words(header, renamed), calls
