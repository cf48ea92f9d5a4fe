"""The images of the local cluster, assembled from cached layers over Debian 13, and Debian 14 for Varnish 9.

The Shellac image has the Containerfile's layout. Its top layer is the checkout's wheel and nothing else, so a code
change costs seconds. Debian's Varnish, HAProxy and nginx stand in for the stock images, since a registry may be out
of reach. They have those images' users, stop signals, working directories and variables.
"""

import hashlib
import io
import json
import platform
import re
import shutil
import tarfile
import tempfile
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .host import CHECKOUT, VENV_BIN, run, say
from .layers import PATH, Layer, cached_layer, forget_old_layers

DEBIAN = "trixie"
PYTHON = "3.13"
SITE_PACKAGES = f"usr/local/lib/python{PYTHON}/dist-packages"
SANDBOX_IMAGE = "localhost/busybox:local"
VINYL_IMAGE = "localhost/vinyl:9.0"
# Debian 14 has Varnish 9, as the Vinyl Cache fork.
NEXT_DEBIAN = "forky"
VERSIONS = CHECKOUT / ".ci/versions.txt"
OCI = "application/vnd.oci.image"
# Stands in for gcc, whose last two arguments are the output and the source, in a tenth of its time.
# tcc's own linker asks for an executable stack, which glibc 2.41 refuses to load.
TCC = """#!/bin/sh
shift $(($# - 2))
tcc -w -c -o "$1.o" "$2" && ld -shared -z noexecstack -o "$1" "$1.o" /usr/lib/*/tcc/libtcc1.a && rm "$1.o"
"""


@dataclass(frozen=True)
class Image:
    repository: str
    top: Layer
    settings: dict[str, Any]
    aliases: tuple[str, ...] = ()

    @property
    def config(self) -> bytes:
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "config": {"Env": [f"PATH={PATH}"], **self.settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer.digest}" for layer in self.top.stack]},
        }
        return json.dumps(config).encode()

    @property
    def name(self) -> str:
        """Tagged by content: a pod template that names it changes exactly when the image does."""
        return f"localhost/{self.repository}:{hashlib.sha256(self.config).hexdigest()[:12]}"


def busybox() -> Image:
    def fill(layer: Layer) -> None:
        (layer.files / "bin").mkdir()
        shutil.copy("/bin/busybox", layer.files / "bin")
        run("chroot", layer.files, "/bin/busybox", "--install", "-s", "/bin")

    return Image("busybox", cached_layer("busybox", "", None, fill), {"Cmd": ["sleep", "inf"]}, (SANDBOX_IMAGE,))


def varnish() -> Image:
    packages = "--include=vinyl-cache,libvmod-modules,gcc"

    def fill(layer: Layer) -> None:
        # An older host lacks the key of this release.
        keyring = debian().files / "usr/share/keyrings/debian-archive-keyring.gpg"
        _debootstrap(layer, NEXT_DEBIAN, f"--keyring={keyring}", packages)

    layer = cached_layer("varnish9", f"{NEXT_DEBIAN} {packages}", None, fill)
    return _stock_varnish(layer, "9", "9.0")


def varnish_7() -> Image:
    return _stock_varnish(with_packages("varnish", "varnish-modules", "gcc"), "7", "7.7")


def _stock_varnish(programs: Layer, *tags: str) -> Image:
    script = "id varnish || useradd --system varnish; mkdir -p /etc/varnish"
    layer = cached_layer("varnish-user", script, programs, lambda layer: layer.shell(script))
    variables = [f"PATH={PATH}", "VARNISH_SIZE=100M", "VSM_NOPID=1"]
    settings = {"Cmd": ["varnishd", "-V"], "User": "varnish", "WorkingDir": "/etc/varnish", "Env": variables}
    return Image("varnish", layer, settings, _stock_names("varnish", *tags))


def varnish_with_tcc() -> Image:
    """Varnish 9 with the machine's Tiny C Compiler in gcc's place, for tests that are not about the compiler."""
    stock = varnish()

    def fill(layer: Layer) -> None:
        (programs := layer.files / "usr/local/bin").mkdir(parents=True)
        shutil.copy("/usr/bin/tcc", programs)
        (programs / "gcc").write_text(TCC)
        (programs / "gcc").chmod(0o755)
        for folder in Path("/usr/lib").glob("*/tcc"):
            shutil.copytree(folder, layer.files / folder.relative_to("/"))

    return Image("varnish-tcc", cached_layer("tcc", TCC, stock.top, fill), stock.settings)


def vinyl() -> Image:
    """Varnish 9 with its programs under the fork's names alone."""
    script = "rm /usr/bin/varnish* /usr/sbin/varnish*"
    layer = cached_layer("vinyl", script, varnish().top, lambda layer: layer.shell(script))
    return Image("vinyl", layer, {"Cmd": ["vinyld", "-V"]}, (VINYL_IMAGE,))


def nginx() -> Image:
    settings = {"Cmd": ["nginx", "-g", "daemon off;"], "StopSignal": "SIGQUIT"}
    return Image("nginx", with_packages("nginx"), settings, _stock_names("nginx", "stable"))


def haproxy() -> Image:
    settings = {"Cmd": ["haproxy", "-v"], "User": "haproxy", "WorkingDir": "/var/lib/haproxy", "StopSignal": "SIGUSR1"}
    return Image("haproxy", with_packages("haproxy"), settings, _stock_names("haproxy", "3.2"))


def python() -> Image:
    aliases = _stock_names("python", f"{PYTHON}-slim")
    return Image("python", with_packages("python3", "ca-certificates"), {"Cmd": ["python3"]}, aliases)


def shellac(source: Path = CHECKOUT) -> Image:
    """Another `source`, such as an earlier release, gets the checkout's versions of the Python packages."""
    requirements = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]

    def add_dependencies(layer: Layer) -> None:
        _pip_install(layer, f"--constraint={VERSIONS}", *requirements)
        layer.shell("useradd --uid 65532 --no-log-init --no-create-home --home-dir /tmp shellac")

    recipe = f"{requirements} {VERSIONS.read_text()}"
    dependencies = cached_layer("dependencies", recipe, python().top, add_dependencies)
    with tempfile.TemporaryDirectory() as folder:
        run(VENV_BIN / "uv", "build", "--quiet", "--wheel", "--no-build-isolation", "--out-dir", folder, source)
        (wheel,) = Path(folder).glob("*.whl")
        content = hashlib.sha256(wheel.read_bytes()).hexdigest()
        code = cached_layer("shellac", content, dependencies, lambda layer: _pip_install(layer, "--no-deps", wheel))
    forget_old_layers("shellac", keep=10)
    forget_old_layers("dependencies", keep=3)
    settings = {"Entrypoint": ["shellac"], "User": "65532:65532", "Env": [f"PATH={PATH}", "LANG=C.UTF-8"]}
    return Image("shellac", code, settings)


def _stock_names(repository: str, *tags: str) -> tuple[str, ...]:
    """What containerd makes of a short name such as `varnish:7.7`."""
    return tuple(f"docker.io/library/{repository}:{tag}" for tag in tags)


def debian() -> Layer:
    return cached_layer("debian", DEBIAN, None, lambda layer: _debootstrap(layer, DEBIAN))


def _debootstrap(layer: Layer, release: str, *options: str) -> None:
    say(f"Downloading Debian {release} with debootstrap, once on this machine; it takes a minute")
    default_mirror, script = "", "sid"  # every release uses that script, and an older host has no link to it
    run(
        "unshare", "--mount", "debootstrap", "--variant=minbase", *options, release, layer.files, default_mirror, script
    )
    shutil.rmtree(layer.files / "var/cache/apt")
    for mount_point in ("etc/hosts", "etc/resolv.conf"):
        (layer.files / mount_point).write_text("")
    no_services = layer.files / "usr/sbin/policy-rc.d"
    no_services.write_text("#!/bin/sh\nexit 101\n")
    no_services.chmod(0o755)


def with_packages(*packages: str) -> Layer:
    script = (
        "mkdir -p /var/cache/apt; apt-get update -qq;"
        f"apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io {' '.join(packages)};"
        "rm -r /var/cache/apt/* /var/lib/apt/lists/*"
    )
    return cached_layer(packages[0], script, debian(), lambda layer: layer.shell(script))


def _pip_install(layer: Layer, *arguments: str | Path) -> None:
    target, scripts = layer.files / SITE_PACKAGES, layer.files / "usr/local/bin"
    run(
        *(VENV_BIN / "uv", "pip", "install", "--quiet", "--system-certs", "--link-mode=copy", f"--target={target}"),
        *(f"--python={VENV_BIN / 'python'}", f"--python-version={PYTHON}", "--only-binary=:all:", *arguments),
    )
    (target / "bin").rename(scripts)
    for script in scripts.iterdir():
        # uv writes a three-line shebang when the path of its own interpreter is long.
        script.write_text(re.sub(r"\A#!.*\n('''exec'.*\n' '''\n)?", "#!/usr/bin/python3\n", script.read_text()))
    # The root filesystem is read-only in a pod, so bytecode that is missing here is compiled at every start.
    packages = " ".join(f"/{SITE_PACKAGES}/{entry.name}" for entry in target.iterdir() if entry.is_dir())
    layer.shell(f"python3 -m compileall -q -j0 --invalidation-mode unchecked-hash -x ansible_test {packages}")


def write_archive(path: Path, images: Sequence[Image], without: Collection[str] = ()) -> None:
    """Write an archive that containerd, podman and docker load, less the layers whose digests are in `without`."""
    written = set(without)
    index, docker_index = [], []
    with tarfile.open(path, "w") as archive:

        def add(name: str, content: bytes) -> None:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))

        def add_blob(kind: str, content: bytes) -> dict[str, Any]:
            digest = hashlib.sha256(content).hexdigest()
            add(f"blobs/sha256/{digest}", content)
            return {"mediaType": f"{OCI}.{kind}.v1+json", "digest": f"sha256:{digest}", "size": len(content)}

        def add_layer(layer: Layer) -> dict[str, Any]:
            if layer.digest not in written:
                written.add(layer.digest)
                archive.add(layer.archive, f"blobs/sha256/{layer.digest}")
            size = layer.archive.stat().st_size
            return {"mediaType": f"{OCI}.layer.v1.tar", "digest": f"sha256:{layer.digest}", "size": size}

        for image in images:
            config, layers = add_blob("config", image.config), [add_layer(layer) for layer in image.top.stack]
            body = {"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json", "config": config, "layers": layers}
            manifest, names = add_blob("manifest", json.dumps(body).encode()), [image.name, *image.aliases]
            index += [{**manifest, "annotations": {"io.containerd.image.name": name}} for name in names]
            blobs = ["blobs/" + blob["digest"].replace(":", "/") for blob in (config, *layers)]
            docker_index.append({"Config": blobs[0], "RepoTags": names, "Layers": blobs[1:]})
        add("oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
        add("index.json", json.dumps({"schemaVersion": 2, "manifests": index}).encode())
        add("manifest.json", json.dumps(docker_index).encode())
