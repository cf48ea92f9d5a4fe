"""Compiles VCL with the varnishd of this machine."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from _shellac.spec.parameters import OWN_PARAMETERS
from _shellac.vcl import RenderedVCL, VCLError, explain_compile_error


def find_program(name: str) -> str:
    """One of Varnish's programs, or its twin in the Vinyl Cache fork. Raises FileNotFoundError."""
    # Packages put the daemon in sbin, which is not on every user's PATH.
    for folder in (*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"):
        if found := shutil.which(name, path=folder) or shutil.which(name.replace("varnish", "vinyl"), path=folder):
            return found
    raise FileNotFoundError(f"{name} is not installed")


def compile_check(rendered: RenderedVCL) -> VCLError | None:
    varnishd = find_program("varnishd")
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "check.vcl")
        source.write_text(rendered.text)
        command = [varnishd, "-C", "-j", "none", "-n", f"{directory}/work", "-f", str(source)]
        for name, value in OWN_PARAMETERS.items():
            command += ["-p", f"{name}={value}"]
        for store in sorted(rendered.stores):
            command += ["-s", f"{store}=malloc,1M"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
    return explain_compile_error(rendered, result.stderr) if result.returncode else None
