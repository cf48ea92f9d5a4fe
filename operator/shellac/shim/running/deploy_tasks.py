"""The administrator's own tasks around a deploy: the files pre.yml and post.yml in a folder, such as a ConfigMap's."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

from _shellac.contracts.errors import InputError, Problem

from ..watching.records import digest

log = logging.getLogger(__name__)

POST_TASKS = "shellac_post_tasks"
_STEMS = {"shellac_pre_tasks": "pre", POST_TASKS: "post"}
_READ_EVERY = 1.0


class DeployTasks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        try:
            self._read()
        except OSError as error:
            raise InputError([Problem("--deploy-tasks", error.strerror or "cannot be read", str(folder))]) from None

    async def follow_forever(self, on_change: Callable[[], None]) -> None:
        self._announce()
        while True:
            await asyncio.sleep(_READ_EVERY)
            before = self.digest
            with contextlib.suppress(OSError):  # kubelet is replacing the files.
                self._read()
            if self.digest != before:
                self._announce()
                on_change()

    def _read(self) -> None:
        # The other files count too, since tasks can include them. kubelet's own entries begin with a dot.
        paths = (path for path in self._folder.iterdir() if not path.name.startswith(".") and not path.is_dir())
        files = {path.name: path.read_bytes().hex() for path in paths}
        self.digest = digest(files)
        self.variables = {
            variable: str(self._folder / name)
            for variable, stem in _STEMS.items()
            for name in (f"{stem}.yaml", f"{stem}.yml")
            if name in files
        }

    def _announce(self) -> None:
        if self.variables:
            log.info("read the deploy tasks", extra={"files": list(self.variables.values())})
        else:
            log.warning("no deploy tasks will run: %s has neither pre.yml nor post.yml", self._folder)
