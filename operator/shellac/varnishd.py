"""Compiles VCL with the varnishd of this machine."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from _shellac.spec.parameters import OWN_PARAMETERS
from _shellac.vcl import RenderedVCL, VCLError, explain_compile_error
from _shellac.vcl.quoting import without_comments

# Debian 12 and Ubuntu 24.04 have Varnish 7.1, which cannot wait for a connection, unset a timeout or pace a fetch.
_QUEUE_ATTRIBUTE = re.compile(
    r"(?<![\w-])(?:\.wait_(?:limit|timeout)\s*=[^;]*|unset bereq\.\w+_timeout|set beresp\.transit_buffer[^;]*);"
    r"|if \(beresp\.transit_buffer[^}]*}"
)


def find_program(name: str) -> str:
    """One of Varnish's programs, or its twin in the Vinyl Cache fork. Raises FileNotFoundError."""
    # Packages put the daemon in sbin, which is not on every user's PATH.
    for folder in (*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"):
        if found := shutil.which(name, path=folder) or shutil.which(name.replace("varnish", "vinyl"), path=folder):
            return found
    raise FileNotFoundError(f"{name} is not installed")


def for_local_varnishd(text: str) -> str:
    """The VCL without the attributes that this machine's varnishd lacks. Each line keeps its number."""
    if has_parameter("backend_wait_timeout"):
        return text
    for match in reversed(list(_QUEUE_ATTRIBUTE.finditer(without_comments(text)))):
        text = text[: match.start()] + "\n" * match[0].count("\n") + text[match.end() :]
    return text


def has_parameter(name: str) -> bool:
    return name.encode() in _parameters(find_program("varnishd"))


@functools.cache
def _parameters(varnishd: str) -> bytes:
    return subprocess.run([varnishd, "-x", "parameter"], capture_output=True).stdout


def compile_check(rendered: RenderedVCL) -> VCLError | None:
    varnishd = find_program("varnishd")
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "check.vcl")
        source.write_text(for_local_varnishd(rendered.text))
        command = [varnishd, "-C", "-j", "none", "-n", f"{directory}/work", "-f", str(source)]
        for name, value in OWN_PARAMETERS.items():
            command += ["-p", f"{name}={value}"]
        for store in sorted(rendered.stores):
            command += ["-s", f"{store}=malloc,1M"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
    return explain_compile_error(rendered, result.stderr) if result.returncode else None
