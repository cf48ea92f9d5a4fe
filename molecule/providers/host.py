"""What the local cluster needs from the machine: folders, locks, progress lines, commands and waiting."""

import contextlib
import fcntl
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

CHECKOUT = Path(__file__).resolve().parents[2]
CLUSTER = Path(os.environ.get("SHELLAC_CLUSTER") or CHECKOUT / ".cluster").resolve()
MARKER = "made-by-shellac"
VENV_BIN = Path(sys.executable).parent
# Outside the checkout, so that a fresh clone on the same machine downloads nothing twice.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shellac"


class SetupError(Exception):
    """A failure whose message is all that the user needs to see."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, **options: Any) -> str:
    """Return a command's output, or fail with the end of it."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    except FileNotFoundError:
        raise SetupError(f"{words[0]} is missing: run `make setup`") from None
    if done.returncode:
        raise SetupError(f"`{shlex.join(words)}` failed:\n{(done.stdout + done.stderr)[-3000:].strip()}")
    return str(done.stdout)


def succeeds(*command: str | Path, **options: Any) -> bool:
    try:
        run(*command, **options)
    except (SetupError, subprocess.TimeoutExpired):
        return False
    return True


def wait_for(what: str, condition: Callable[[], T | None], timeout: float = 180) -> T:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise SetupError(f"waited {timeout:.0f} s in vain for {what}")
        time.sleep(0.2)
    return result


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another run that holds {lock.name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def first_process(container: str) -> int | None:
    """The host's number for process 1 of the container with this id. Those of containers within it are deeper."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if container in (process / "cgroup").read_text():
                numbers = (process / "status").read_text().partition("NSpid:")[2].splitlines()[0].split()
                if numbers[-1] == "1":
                    found.append((len(numbers), int(process.name)))
    return min(found)[1] if found else None


def link_collection(collections: Path = CHECKOUT / ".cache/collections") -> Path:
    """Return a collections path that holds the checkout itself."""
    link = collections / "ansible_collections/shellac/varnish"
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.resolve() != CHECKOUT:
        link.unlink(missing_ok=True)
        link.symlink_to(CHECKOUT)
    return collections
