"""A process that has imported Ansible and the collection, and forks once for each run.

Most of a short playbook's CPU goes into imports. This process pays for them once. It never sees a resource, so
every run starts from the same clean state. A run ends when its client goes away, when the operator names its folder
on standard input, or when that input closes; and every process of a run dies with its parent.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import json
import marshal
import os
import pkgutil
import selectors
import signal
import socket
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

_PLUGINS = "ansible_collections.shellac.varnish.plugins"
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl


@dataclass
class _Child:
    pid: int
    folder: str
    client: socket.socket
    exited: int


def warm_up() -> None:
    importlib.import_module("ansible.cli.playbook")
    from ansible.plugins import loader

    loader.init_plugin_loader()
    for plugins in (loader.connection_loader, loader.shell_loader, loader.become_loader, loader.callback_loader):
        list(plugins.all(class_only=True))
    for plugins in (loader.filter_loader, loader.test_loader, loader.vars_loader):
        list(plugins.all())
    loader.strategy_loader.get("linear", class_only=True)
    loader.cache_loader.get("memory")
    loader.lookup_loader.get("env", class_only=True)
    for name in ("normal", "validate_argument_spec", "assert", "debug", "set_fact"):
        loader.action_loader.get(name, class_only=True)
    for name in ("import_role", "import_tasks", "include_tasks", "set_fact"):
        loader.action_loader.find_plugin(f"ansible.builtin.{name}")
        loader.module_loader.find_plugin(f"ansible.builtin.{name}")
    for name in ("multiprocessing.popen_fork", "multiprocessing.synchronize", "ansible.playbook.handler_task_include"):
        importlib.import_module(name)
    root = Path(importlib.import_module(_PLUGINS).__path__[0])
    for path in sorted((root / "plugin_utils").rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        # An optional library may be missing; a run that needs it will say so.
        with contextlib.suppress(ImportError):
            module = importlib.import_module(".".join([_PLUGINS, *parts]).removesuffix(".__init__"))
            if hasattr(module, "before_forks"):
                module.before_forks()
    for action in pkgutil.iter_modules([str(root / "action")]):
        loader.action_loader.get(f"shellac.varnish.{action.name}", class_only=True)
        loader.module_loader.find_plugin(f"shellac.varnish.{action.name}")
    # Otherwise each fork's first collection would touch, and so copy, every page.
    gc.collect()
    gc.freeze()


def serve(address: str) -> None:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen(64)
    # Ansible's workers leave the process group, so killing the group would miss them.
    os.register_at_fork(after_in_child=lambda: _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL)))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    selector = selectors.PollSelector()
    selector.register(listener, selectors.EVENT_READ)
    selector.register(0, selectors.EVENT_READ)
    runs: dict[int, _Child] = {}
    print("ready", flush=True)
    while True:
        _reap_orphans(runs)
        if not (events := selector.select(1)):
            continue
        key = events[0][0]
        if key.fileobj is listener:
            if run := _start(listener, list(runs.values())):
                runs[run.pid] = run
                selector.register(run.client, selectors.EVENT_READ, run)
                selector.register(run.exited, selectors.EVENT_READ, run)
        elif key.fd == 0:
            folders = os.read(0, 65536).decode().splitlines()
            for run in runs.values():
                if not folders or run.folder in folders:
                    os.kill(run.pid, signal.SIGKILL)
            if not folders:
                return
        else:
            run = runs.pop(key.data.pid)
            selector.unregister(run.client)
            selector.unregister(run.exited)
            _finish(run)


def _reap_orphans(runs: dict[int, _Child]) -> None:
    """A container has no init that would collect the workers of a run that was ended."""
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and child.si_pid not in runs:
            os.waitpid(child.si_pid, 0)


def _start(listener: socket.socket, others: list[_Child]) -> _Child | None:
    client, _ = listener.accept()
    message, descriptors, _, _ = socket.recv_fds(client, 2**20, 2)
    if not message:
        client.close()
        return None
    request = marshal.loads(message)
    pid = os.fork()
    if pid == 0:
        for each in (listener, client, *(run.client for run in others)):
            each.close()
        _become_run(request, descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    return _Child(pid, request["folder"], client, os.pidfd_open(pid))


def _finish(run: _Child) -> None:
    os.kill(run.pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(run.pid, 0)[1])
    os.close(run.exited)
    with run.client, contextlib.suppress(OSError):
        run.client.send(str(code if code >= 0 else 128 - code).encode())


def _become_run(request: dict[str, Any], descriptors: list[int]) -> NoReturn:
    code = 1
    try:
        for target, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *descriptors]):
            os.dup2(descriptor, target)
            os.close(descriptor)
        os.chdir(request["folder"])
        os.environb.update(request["environment"])
        gc.disable()
        if request["arguments"][0] == "--observe":
            _observe(*request["arguments"][1:])
        else:
            _play(request["arguments"])
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def _play(arguments: tuple[str, ...]) -> None:
    from ansible import constants
    from ansible.cli.playbook import main

    # Ansible would share one temporary folder between all forks; this one goes with the run's.
    constants.DEFAULT_LOCAL_TMP = os.getcwd()
    # Looking for a task's result every millisecond would cost a twentieth of a core.
    constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.01
    sys.argv = ["ansible-playbook", *arguments]
    main(sys.argv)


def _observe(observer: str, manifests: str, operator_run: str) -> None:
    module, _, name = observer.partition(":")
    observe = getattr(importlib.import_module(module), name)
    run = importlib.import_module(f"{_PLUGINS}.plugin_utils._shellac_run").OperatorRun.load(operator_run)
    for path in sorted(Path(manifests).iterdir()):
        resource = json.loads(path.read_text())
        run.begin(resource)
        try:
            observe(resource, run)
        except Exception as error:
            run.report(resource, error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    warm_up()
    serve(sys.argv[1])
