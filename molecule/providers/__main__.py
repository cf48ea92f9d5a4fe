"""The commands behind `make up`, `make down`, `make image` and the molecule scenarios."""

import argparse
import os
import sys
from pathlib import Path

from . import images, programs
from .access import write_run_script
from .host import CHECKOUT, CLUSTER, VENV_BIN, SetupError, locked, say, succeeds
from .kind.choice import cluster_in
from .kind.stock import build_image


def up() -> None:
    with locked("cluster"):
        write_run_script(CLUSTER, cluster_in(CLUSTER).up())
    say(f"The cluster is up. Try: {os.path.relpath(CLUSTER / 'run')} kubectl get nodes")


def down() -> None:
    with locked("cluster"):
        cluster_in(CLUSTER).down()


def image() -> None:
    for engine in ("docker", "podman"):
        if succeeds(engine, "info", timeout=10):
            print(build_image(engine))
            return
    if os.geteuid():
        raise SetupError("neither Docker nor Podman answers, and a build without them needs root: try sudo")
    archive = CHECKOUT / "dist/shellac-image.tar"
    archive.parent.mkdir(exist_ok=True)
    with locked("images"):
        built = images.shellac()
        images.write_archive(archive, [built])
    say(f"Wrote {os.path.relpath(archive)}, for `docker load`, `podman load`, `ctr images import` or `skopeo copy`")
    print(built.name)


def main() -> None:
    actions = {"up": up, "down": down, "image": image}
    parser = argparse.ArgumentParser(prog="python -m providers", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in actions:
        commands.add_parser(name)
    commands.add_parser("install").add_argument("groups", nargs="+", choices=programs.GROUPS)
    commands.add_parser("add-image").add_argument("source", type=Path)
    arguments = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(VENV_BIN), os.environ["PATH"], "/usr/sbin", "/sbin"])
    os.umask(0o022)  # what goes into an image must be readable by the pods' user
    try:
        if arguments.command == "install":
            for group in arguments.groups:
                programs.install(group)
        elif arguments.command == "add-image":
            print(cluster_in(CLUSTER).add_image(arguments.source))
        else:
            actions[arguments.command]()
    except SetupError as error:
        sys.exit(f"error: {error}")


main()
