"""Turns a spreadsheet of redirects, with the columns from, to and status, into rules."""

import contextlib
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import SplitResult, unquote, unquote_plus, urlsplit

from ..contracts.errors import InputError, Problem, refusal
from ..spec.resource import API_VERSIONS, check
from ..spec.schema.rules import REDIRECT_STATUSES
from ..vcl.matching import queries

Rule = dict[str, Any]

SUFFIXES = (".csv", ".tsv")
_COLUMNS = ("from", "to", "status")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MOST_PROBLEMS = 50
_PATTERN = re.compile(r"\*$|\.[*+]|\$$")


@dataclass
class Table:
    rules: list[Rule] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def read_redirects(text: str, source: str) -> Table:
    """Raises InputError, with the line of each bad row."""
    table, problems, found = Table(), [], dict[str, tuple[int, Rule]]()
    for line, cells in _rows(text, source):
        try:
            rule = _rule(cells)
        except ValueError as error:
            problems.append(Problem("", str(error), source, line))
            continue
        first_line, first = found.setdefault(repr(rule["match"]), (line, rule))
        if first != rule:
            problems.append(Problem("", f"line {first_line} redirects the same URL in another way", source, line))
        elif first_line != line:
            table.notes.append(Problem("", f"repeats line {first_line}, and is left out", source, line))
    # The first rule that matches counts, so the more exact ones go ahead.
    ordered = sorted(found.values(), key=lambda each: (-len(queries(each[1]["match"])), -len(each[1]["match"])))
    table.rules = [rule for _, rule in ordered]
    problems += _of_the_whole(table.rules, [line for line, _ in ordered], source)
    if problems := sorted(problems, key=lambda problem: problem.line):
        more = [Problem("", f"has {len(problems) - _MOST_PROBLEMS} more bad rows", source)]
        raise InputError(problems[:_MOST_PROBLEMS] + more * (len(problems) > _MOST_PROBLEMS))
    if not table.rules:
        raise refusal("has no redirect below its header", file=source)
    return table


def _rows(text: str, source: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, by column, with the line that it starts on. "" has a cell that has no column."""
    reader, names = _past_header(text, source)
    line = reader.line_num + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, dict(zip(names, cells, strict=False)) | {"": "".join(cells[len(names) :])}
            line = reader.line_num + 1
    except csv.Error as error:
        raise refusal(f"is not CSV: {error}", file=source, line=line) from None


def _past_header(text: str, source: str) -> tuple[Any, list[str]]:
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            for _, row in zip(range(_MOST_TITLE_ROWS), reader, strict=False):
                names = [cell.strip().lower() or f"column {number}" for number, cell in enumerate(row)]
                if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise refusal(f"has two columns named {twice[0]}", file=source, line=reader.line_num)
                if {"from", "to"} <= set(names):
                    _refuse_misnamed_status(names, source, reader.line_num)
                    return reader, names
    raise refusal("needs a header row with the columns from and to, and optionally status", file=source)


def _refuse_misnamed_status(names: list[str], source: str, line: int) -> None:
    """Left unread, it would make permanent what was meant to be temporary."""
    if "status" not in names and (other := [name for name in names if re.search(r"stat|\b(?:code|type)\b", name)]):
        raise refusal(f"has a column {other[0]!r}; name it status, or remove it", file=source, line=line)


def _rule(cells: dict[str, str]) -> Rule:
    """Raises ValueError."""
    if cells[""]:
        raise ValueError("has more cells than the header; put a URL that holds the separator in quotes")
    old, new = _url(cells, "from"), _url(cells, "to")
    if old.fragment:
        raise ValueError("from: a browser does not send the part from # on, so no cache can redirect by it")
    if _PATTERN.search(old.path):
        raise ValueError("from: this looks like a pattern; write a rule with pathPrefix or pathRegex for it, or %2A")
    match: Rule = {"host": _host(old)} if old.netloc else {}
    match["path"] = _readable(old.path or "/")
    redirect: Rule = {"scheme": new.scheme, "host": _host(new, with_port=True)} if new.netloc else {}
    ends = "".join(mark + part for mark, part in (("?", new.query), ("#", new.fragment)) if part)
    redirect["path"] = re.sub(r"\$(?=[1-9])", "%24", _readable((new.path or "/") + ends))
    if old.scheme == "http" and new.scheme == "https" and (_host(old), match["path"]) == (_host(new), redirect["path"]):
        match["scheme"] = "http"
    if pairs := sorted(pair.partition("=") for pair in _readable(old.query).split("&") if pair):
        match["query"] = [
            {"name": name.replace("*", "%2A")} | ({"value": unquote_plus(value, errors="strict")} if equals else {})
            for name, equals, value in pairs
        ]
        redirect["keepQuery"] = False
    if status := cells.get("status"):
        if not (number := re.fullmatch(r"(\d{3})(?:[.,]0+|\s\D*)?", status)) or int(number[1]) not in REDIRECT_STATUSES:
            raise ValueError(f"status: {status[:50]!r} is not one of {', '.join(map(str, REDIRECT_STATUSES))}")
        redirect |= {"status": int(number[1])} if int(number[1]) != 301 else {}
    return {"match": match, "redirect": redirect}


def _url(cells: dict[str, str], column: str) -> SplitResult:
    if not (text := cells.get(column)):
        raise ValueError(f"{column}: is empty")
    if "\n" in text:
        raise ValueError(f"{column}: goes on over several lines; is a closing quote missing?")
    if not re.match(r"(?i)https?://[^/?#\s@]+(?:[/?#]|$)|/(?!/)", text):
        raise ValueError(f"{column}: {text[:100]!r} must start with / or with https://")
    return urlsplit(unicodedata.normalize("NFC", text))


def _host(url: SplitResult, *, with_port: bool = False) -> str:
    host = (url.hostname or "").encode("idna").decode().removesuffix(".")
    return f"{host}:{url.port}" if with_port and url.port else host


def _readable(text: str) -> str:
    """One spelling for accents that were written plain or escaped, and likewise for spaces."""

    def decoded(escapes: re.Match[str]) -> str:
        plain = unquote(escapes[0])
        return plain if plain.isprintable() and "\ufffd" not in plain else escapes[0]

    return re.sub(r"(?i)(?:%[89a-f][0-9a-f])+", decoded, text).replace(" ", "%20")


def _of_the_whole(rules: list[Rule], lines: list[int], source: str) -> Iterator[Problem]:
    """What a manifest with these rules would be refused for, such as a loop."""
    spec = {"backends": [{"name": "app", "serviceRef": {"name": "app"}}], "rules": rules}
    manifest = {"apiVersion": API_VERSIONS["VinylCache"], "kind": "VinylCache", "metadata": {"name": "a"}, "spec": spec}
    for problem in check(manifest).problems:
        cause = re.sub(r"spec\.rules\[(\d+)\]", lambda found: f"line {lines[int(found[1])]}", problem.cause)
        rule = re.match(r"spec\.rules\[(\d+)\]\.?(.*)", problem.field)
        line, name = (lines[int(rule[1])], rule[2]) if rule else (0, "rules")
        yield replace(problem, field=name, cause=cause, file=source, line=line)
