"""Build image layers with no container engine and no registry.

A layer is a folder of changes over its parent, made in an overlay mount that only the build can see, and a tar file
of that folder. Both are cached under a hash of what went into them, so each is built once on a machine.
"""

import hashlib
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .host import CACHE, run, say

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_ENTER_OVERLAY = """
mount -t overlay overlay -o "$1" "$2"
mount -t proc proc "$2/proc"
mount --rbind /dev "$2/dev"
for file in /etc/resolv.conf /etc/hosts; do [ ! -e $file ] || mount --bind $file "$2$file"; done
exec chroot "$2" sh -ec "$3"
"""


@dataclass(frozen=True)
class Layer:
    folder: Path
    parent: "Layer | None"

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def archive(self) -> Path:
        return self.folder / "layer.tar"

    @property
    def digest(self) -> str:
        return (self.folder / "digest").read_text()

    @property
    def stack(self) -> list["Layer"]:
        """From the base up to this layer."""
        return [*(self.parent.stack if self.parent else []), self]

    def shell(self, script: str) -> None:
        """Run a script inside the image; what it changes lands in this layer."""
        lower = ":".join(str(layer.files) for layer in reversed(self.stack[:-1]))
        with tempfile.TemporaryDirectory(dir=self.folder) as work, tempfile.TemporaryDirectory() as root:
            options = f"lowerdir={lower},upperdir={self.files},workdir={work},index=off"
            settings = ("-u", "TMPDIR", f"PATH={PATH}", "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C.UTF-8")
            run("env", *settings, "unshare", "--mount", "sh", "-ec", _ENTER_OVERLAY, "-", options, root, script)


def cached_layer(name: str, recipe: str, parent: Layer | None, fill: Callable[[Layer], object]) -> Layer:
    """`recipe` is any text that changes when the layer's content should."""
    key = hashlib.sha256(f"{parent.digest if parent else ''} {recipe}".encode()).hexdigest()[:12]
    layer = Layer(CACHE / "layers" / f"{name}-{key}", parent)
    if not (layer.folder / "digest").exists():
        say(f"Building the image layer {name}")
        shutil.rmtree(layer.folder, ignore_errors=True)
        layer.files.mkdir(parents=True)
        fill(layer)
        with tarfile.open(layer.archive, "w", format=tarfile.GNU_FORMAT) as archive:
            _pack(archive, layer.files, Path())
        with layer.archive.open("rb") as written:
            (layer.folder / "digest").write_text(hashlib.file_digest(written, "sha256").hexdigest())
    layer.folder.touch()
    return layer


def forget_old_layers(name: str, keep: int) -> None:
    for folder in sorted((CACHE / "layers").glob(f"{name}-*"), key=lambda path: path.stat().st_mtime)[:-keep]:
        shutil.rmtree(folder)


def _pack(archive: tarfile.TarFile, folder: Path, inside: Path) -> None:
    for path in sorted(folder.iterdir()):
        status = path.lstat()
        if stat.S_ISCHR(status.st_mode) and status.st_rdev == 0:
            # overlayfs records a deleted file as the device 0:0, and an image as an empty file named .wh.NAME.
            archive.addfile(tarfile.TarInfo(str(inside / f".wh.{path.name}")))
            continue
        archive.add(path, str(inside / path.name), recursive=False)
        if stat.S_ISDIR(status.st_mode):
            _pack(archive, path, inside / path.name)
