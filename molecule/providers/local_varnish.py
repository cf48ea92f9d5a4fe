"""Varnish's programs as processes of this machine, in the version that SHELLAC_TEST_VARNISH names.

7.1 is the machine's own package, which only `validate` and `test` can use. The others are those of the cluster's
images. They need a newer C library than the machine may have, so each is a script that starts it with the image's
loader and libraries.
"""

import os
import shlex
from pathlib import Path

from . import images
from .host import SetupError, locked
from .layers import Layer, cached_layer

VARIABLE = "SHELLAC_TEST_VARNISH"
_IMAGES = {"7.1": None, "7.7": images.varnish_7, "9": images.varnish}
_PROGRAMS = ("d", "adm", "log", "ncsa", "stat")
# varnishd takes no other option beside -V or -x.
_VMOD_PATH = 'case $1 in -V|-x) ;; *) set -- -p vmod_path={} "$@";; esac\n'


def chosen_version() -> str:
    version = os.environ.get(VARIABLE) or "9"
    if version not in _IMAGES:
        raise SetupError(f"{VARIABLE} is {version}, and must be one of {', '.join(_IMAGES)}")
    return version


def programs_folder(version: str, prefix: str = "varnish", *, tcc: bool = False) -> Path:
    """A folder for the front of PATH. With the prefix `vinyl`, its programs have the fork's names.

    With `tcc`, varnishd compiles VCL with the Tiny C Compiler. Nothing else on PATH does.
    """
    if not (build := _IMAGES[version]):
        return Path("/usr/sbin")
    if os.geteuid():
        raise SetupError(f"unpacking Varnish {version} needs root: try sudo")
    with locked("varnish"):
        top = build().top
        first = f"PATH={shlex.quote(str(_scripts_folder({'gcc': images.TCC})))}:$PATH\n" if tcc else ""
        return _scripts_folder({prefix + program: _script(top, f"varnish{program}", first) for program in _PROGRAMS})


def haproxy_folder() -> Path:
    """A folder with the HAProxy of the cluster's image, as a process of this machine."""
    with locked("varnish"):
        return _scripts_folder({"haproxy": _script(images.haproxy().top, "haproxy")})


def put_on_path(*, tcc: bool = False) -> None:
    os.environ["PATH"] = os.pathsep.join([str(programs_folder(chosen_version(), tcc=tcc)), os.environ["PATH"]])


def _scripts_folder(scripts: dict[str, str]) -> Path:
    def fill(layer: Layer) -> None:
        for name, text in scripts.items():
            (layer.files / name).write_text(text)
            (layer.files / name).chmod(0o755)

    return cached_layer("programs", str(scripts), None, fill).files


def _script(top: Layer, program: str, first: str = "") -> str:
    def find(pattern: str) -> list[str]:
        return [shlex.quote(str(path)) for layer in reversed(top.stack) for path in layer.files.glob(pattern)]

    loader, libraries = find("usr/lib/*-linux-gnu/ld-linux*")[0], ":".join(find("usr/lib/*-linux-gnu"))
    options = _VMOD_PATH.format(find("usr/lib/*-linux-gnu/*/vmods")[0]) if program == "varnishd" else ""
    loader += " --argv0 haproxy" if program == "haproxy" else ""  # It starts itself again by that name.
    path = find(f"usr/*bin/{program}")[0]
    return f'#!/bin/sh\n{first}{options}exec {loader} --library-path {libraries} {path} "$@"\n'


if __name__ == "__main__":
    try:
        haproxy_folder()  # The tests that need it run in a network with no uplink.
        print(programs_folder(chosen_version()))
    except SetupError as error:
        raise SystemExit(f"error: {error}") from None
