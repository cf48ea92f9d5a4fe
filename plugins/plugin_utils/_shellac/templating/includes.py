"""Joins the files of a ConfigMap into one VCL text.

varnishd gets its VCL over the admin connection and cannot read the ConfigMap, so each `include` of a sibling file is
replaced by that file, rendered. A ConfigMap has no folders, so those of a path are left out. An include of a bare name
that is no key is left to varnishd.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase

from . import limits
from .errors import Fault, TemplateError
from .output import Output

SUFFIXES = (".tmpl", ".j2")

# Comments and strings are matched so that an include inside them is passed over.
_SCANNER = re.compile(
    r'''\#[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z)|\{".*?(?:"\}|\Z)|""".*?(?:"""|\Z)|"[^"\n]*"?'''
    r"""|(?<![\w.-])include\s*(?:(?P<glob>[+-])glob\s*)?"(?P<name>[^"\n]*)"\s*;""",
    re.DOTALL,
)


def find_file(files: Mapping[str, str], name: str) -> str | None:
    """The key that holds the file `name`: a template is included without its suffix."""
    return next((name + suffix for suffix in ("", *SUFFIXES) if name + suffix in files), None)


def _included(files: Mapping[str, str], statement: re.Match[str]) -> Iterator[str]:
    name = statement["name"].removeprefix("/etc/varnish/").removeprefix("./")
    if statement["glob"] == "+":
        patterns = [name + suffix for suffix in ("", *SUFFIXES)]
        yield from (key for key in sorted(files) if any(fnmatchcase(key, pattern) for pattern in patterns))
    elif name != "shellac.vcl" and (key := find_file(files, name.rpartition("/")[2])):
        yield key


def assemble(files: Mapping[str, str], entry: str, render: Callable[[str], Output]) -> Output:
    whole = Output()

    def add(name: str, parents: tuple[str, ...]) -> Output:
        part = render(name)
        text = part.text
        position, line = 0, 1
        try:
            for statement in _SCANNER.finditer(text) if "include" in text else ():
                keys = list(_included(files, statement)) if statement["name"] else []
                if not keys and "/" not in (statement["name"] or ""):
                    continue
                whole.copy(part, text[position : statement.start()], line)
                line += text.count("\n", position, statement.start())
                if not keys:  # varnishd would only say that the path is unsafe
                    raise Fault(
                        "the include matches no key of the ConfigMap, and varnishd may not read files: "
                        'add the file as a key, and write include "KEY"; with no folder'
                    )
                limits.charge(len(text) if not position else 0)  # the text stays in memory while its includes render
                for key in keys:
                    if key in (*parents, name):
                        raise Fault(f"{key} includes itself: {' > '.join((*parents, name, key))}")
                    if len(parents) >= limits.DEPTH:
                        raise Fault(f"includes are nested more than {limits.DEPTH} deep")
                    add(key, (*parents, name))
                    whole.write("\n", *part.origin(line), literal=True)  # the file may end in a comment
                line += statement[0].count("\n")
                position = statement.end()
            if not parents and not position:
                return part
            whole.copy(part, text[position:], line)
        except Fault as fault:
            raise TemplateError(*part.origin(line), str(fault)) from None
        return whole

    return add(entry, ())
