"""One run: a folder of resources goes in, ansible-runner drives a warm fork, and a result for each comes out.

A resource reaches the playbook as a file, so Ansible never templates it. The run's folder, with ansible-runner's
artifacts in it, is deleted when the run ends.
"""

from __future__ import annotations

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import ansible_runner
from _shellac.contracts.run_result import RunResult, begun_file, result_file
from ansible_runner.utils import get_callback_dir

from ...kube.client import Body
from ..kinds import collection_root
from .deploy_tasks import POST_TASKS

_CLIENT = [sys.executable, "-I", "-S", str(Path(__file__).with_name("fork_client.py"))]
_IDENT = "run"
_BY_HAND_TAG = "shellac_by_hand"
_MAX_ERROR_LENGTH = 1000


class WorkersError(Exception):
    """The fork server is not running."""


class Entrypoint(NamedTuple):
    """A playbook, or with `is_observer` a function that only refreshes a status."""

    name: str
    is_observer: bool = False


class Workers:
    """The fork server, and the threads in which ansible-runner waits for it."""

    def __init__(self, folder: Path, trusted_until: Path, timeout: int, threads: int) -> None:
        self.folder, self.trusted_until, self.timeout = folder, trusted_until, timeout
        self.client = [*_CLIENT, str(folder / "socket")]
        self.labels: dict[str, str] = {}
        self.settings: dict[str, str | int] = {}  # what else every run is told
        self.variables: dict[str, str] = {}
        self.threads = ThreadPoolExecutor(threads, "run")

    async def start(self) -> None:
        self._server = await asyncio.create_subprocess_exec(
            *(sys.executable, "-W", "ignore", "-m", "shellac.shim.running.fork_server", self.client[-1]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment(),
            cwd=self.folder,
            start_new_session=True,
        )
        assert self._server.stdout
        if await self._server.stdout.readline() != b"ready\n":
            raise WorkersError("the fork server could not load Ansible and the collection")

    async def watch(self) -> None:
        raise WorkersError(f"the fork server exited with status {await self._server.wait()}")

    def end_run(self, folder: Path) -> None:
        assert self._server.stdin
        self._server.stdin.write(f"{folder}\n".encode())

    async def stop(self) -> None:
        assert self._server.stdin
        self._server.stdin.close()
        await self._server.wait()

    def _environment(self) -> dict[str, str]:
        """Ansible reads its settings as it is imported, so what ansible-runner would set has to be set here."""
        link = self.folder / "collections" / "ansible_collections" / "shellac" / "varnish"
        link.parent.mkdir(parents=True)
        link.symlink_to(collection_root())
        (self.folder / "no-hosts").mkdir()
        paths = [str(self.folder / "collections"), *filter(None, [os.environ.get("ANSIBLE_COLLECTIONS_PATH")])]
        return {
            **os.environ,
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_HOME": str(self.folder / "ansible"),
            "ANSIBLE_REMOTE_TMP": str(self.folder / "ansible" / "tmp"),
            "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(paths),
            "ANSIBLE_STDOUT_CALLBACK": "awx_display",
            "ANSIBLE_CALLBACK_PLUGINS": get_callback_dir(),
            # Relative, so that it names each run's own artifacts.
            "AWX_ISOLATED_DATA_DIR": f"artifacts/{_IDENT}",
            "ANSIBLE_INVENTORY": str(self.folder / "no-hosts"),
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "ANSIBLE_NOCOLOR": "true",
        }


class BatchRun:
    def __init__(self, workers: Workers, entrypoint: Entrypoint, resources: list[Body]) -> None:
        self._workers, self._entrypoint = workers, entrypoint
        self.size = len(resources)
        self._variables = {} if entrypoint.is_observer else workers.variables
        # A result is not final while tasks that follow it can still fail.
        self.has_post_tasks = POST_TASKS in self._variables
        self._folder = Path(tempfile.mkdtemp(prefix="run-", dir=workers.folder))
        self._manifests, self._results = self._folder / "manifests", self._folder / "results"
        self._manifests.mkdir()
        self._results.mkdir()
        for number, resource in enumerate(resources):
            (self._manifests / f"{number:04}.json").write_text(json.dumps(resource))
        self._context = self._folder / "run.json"
        context = {"labels": workers.labels, "results": str(self._results), "fence": str(workers.trusted_until)}
        self._context.write_text(json.dumps(context | workers.settings))
        work = self._observe if entrypoint.is_observer else self._play
        # The run's own failure, or "".
        self.outcome: asyncio.Future[str] = asyncio.get_running_loop().run_in_executor(workers.threads, work)

    def has_begun(self, uid: str) -> bool:
        return begun_file(self._results, uid).exists()

    def result(self, uid: str) -> RunResult | None:
        """Raises ValueError for one that cannot be used."""
        try:
            return RunResult.read(json.loads(result_file(self._results, uid).read_bytes()))
        except FileNotFoundError:
            return None

    def has_result(self, uid: str) -> bool:
        return result_file(self._results, uid).exists()

    def end(self) -> None:
        self._workers.end_run(self._folder)

    def clean(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _play(self) -> str:
        failures: list[str] = []

        def note_failure(event: dict[str, Any]) -> bool:
            data = event.get("event_data", {})
            if event["event"] == "runner_on_failed" and not data.get("ignore_errors"):
                outcome = data.get("res", {})
                failed = next((each for each in outcome.get("results", []) if each.get("failed")), outcome)
                failures.append(f"{data.get('task')}: {failed.get('msg', 'failed')}")
            elif event["event"] == "error" or event.get("stdout", "").startswith("[ERROR]"):
                failures.append(event["stdout"])
            return False  # Keep no event on disk.

        variables = {"manifest": str(self._manifests), "operator_run": str(self._context), **self._variables}
        arguments = [self._entrypoint.name, f"--skip-tags={_BY_HAND_TAG}", "-e", json.dumps(variables)]
        config = ansible_runner.RunnerConfig(
            private_data_dir=str(self._folder),
            ident=_IDENT,
            binary=self._workers.client[0],
            cmdline=shlex.join([*self._workers.client[1:], *arguments]),
            fact_cache_type="memory",
            timeout=self._workers.timeout,
            quiet=True,
            suppress_output_file=True,
        )
        config.runner_mode = "subprocess"
        config.prepare()
        status, code = ansible_runner.Runner(config, event_handler=note_failure).run()
        if status == "timeout":
            return self._timed_out()
        return "" if code == 0 else (failures[-1] if failures else f"exit status {code}")[:_MAX_ERROR_LENGTH]

    def _observe(self) -> str:
        command = [*self._workers.client, "--observe", self._entrypoint.name, str(self._manifests), str(self._context)]
        try:
            done = subprocess.run(
                command, cwd=self._folder, capture_output=True, text=True, timeout=self._workers.timeout
            )
        except subprocess.TimeoutExpired:
            return self._timed_out()
        return "" if done.returncode == 0 else done.stderr[-_MAX_ERROR_LENGTH:] or f"exit status {done.returncode}"

    def _timed_out(self) -> str:
        return f"the run was ended after {self._workers.timeout} s"
