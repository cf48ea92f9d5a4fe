"""Opens the ports and runs the agent until it is told to stop."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys

import uvloop
from _shellac.contracts import ports
from _shellac.contracts.errors import InputError, Problem
from aiohttp import web

from .. import logs
from . import supervisor
from .agent import Agent
from .api import Api
from .invalidation.checker import LARGEST_QUESTION
from .invalidation.writes import LARGEST_HEAD, Writes
from .settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    logs.configure("info", True)
    sys.setswitchinterval(0.001)  # a thread that renders VCL must not hold up the event loop
    gc.freeze()  # The modules are here to stay, so the collector need not go through them.
    try:
        uvloop.run(_serve(settings))
    except OSError as error:
        raise InputError([Problem("agent", f"cannot start: {error}")]) from None


async def _serve(settings: Settings) -> None:
    loop = asyncio.get_running_loop()
    told_to_stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, told_to_stop.set)
    agent = Agent(settings)
    api = Api(agent)
    (line,) = supervisor.inherited(supervisor.LINE_VARIABLE)
    line.setblocking(False)
    runner = await _runner(api.application())
    pipeline = await _runner(api.pipeline_application())
    for listener in supervisor.inherited(supervisor.API_VARIABLE):
        serving = pipeline if listener.getsockname()[1] == ports.PIPELINE else runner
        await web.SockSite(serving, listener, backlog=supervisor.MOST_HELD).start()
    await loop.create_server(agent.mesh.accept, port=ports.MESH)
    (questions,) = supervisor.inherited(supervisor.CHECK_VARIABLE)
    await asyncio.start_server(agent.checker.serve, sock=questions, limit=LARGEST_QUESTION, backlog=4096)
    await asyncio.start_server(
        Writes(agent.dispatcher).serve, ports.LOOPBACK, ports.WRITE_TO_AGENT, limit=LARGEST_HEAD, backlog=4096
    )

    async def until_stopped() -> None:
        await told_to_stop.wait()
        await agent.stop()

    work = (agent.run(), agent.proxy.serve(line), _serve_metrics(agent, api), _beat(line), until_stopped())
    parts = list(map(asyncio.create_task, work))
    finished, _ = await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
    for part in finished:
        part.result()


async def _beat(line: socket.socket) -> None:
    """Fails once the supervisor is gone, which ends the agent too."""
    while True:
        with contextlib.suppress(BlockingIOError):
            line.send(b".")
        await asyncio.sleep(supervisor.TICK_SECONDS)


async def _serve_metrics(agent: Agent, api: Api) -> None:
    """On spec.monitoring.port, if that is not the API's."""
    port, runner = ports.API, None
    while True:
        choice = agent.loader.last_good
        if choice and port != (port := choice.spec["monitoring"]["port"]):
            if runner:
                await runner.cleanup()
            try:
                runner = await _listen(api.metrics_application(), port) if port != ports.API else None
            except OSError as error:
                log.error("spec.monitoring.port: %s", error)
        await asyncio.sleep(0.5)


async def _listen(application: web.Application, port: int) -> web.AppRunner:
    runner = await _runner(application)
    await web.TCPSite(runner, port=port).start()
    return runner


async def _runner(application: web.Application) -> web.AppRunner:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    return runner
