"""One operator process, from its start to its stop.

It joins the ring only when its workers are warm, so that no resource is handed to a replica that cannot serve it.
On a stop it ends its runs first and releases its Lease last. If any part fails, the process exits: the record in
each resource's status is all that its successor needs.
"""

import argparse
import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ..kube.client import ApiError
from . import metrics
from .connection import connect
from .controller import Controller
from .kinds import Kind, collection_digest
from .running.batches import STALLED_RUNS, Batches
from .running.deploy_tasks import DeployTasks
from .running.runner import Workers
from .sharding.assignment import SHARD_LABEL, Sharding
from .sharding.membership import Membership
from .watching.records import digest
from .watching.watches import Watches
from .webhooks import admission
from .webhooks.certificates import Certificates

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 3


async def serve(options: argparse.Namespace, kinds: list[Kind], own_tasks: DeployTasks | None, folder: Path) -> None:
    """Run until SIGTERM or SIGINT."""
    stop, ready = asyncio.Event(), asyncio.Event()
    _stop_on_signals(stop)
    async with contextlib.AsyncExitStack() as stack:
        client = connect()
        stack.push_async_callback(client.close)
        trusted_until = folder / "trusted-until"
        membership = Membership(client, options.namespace, options.identity, options.lease_duration, trusted_until)
        probes = _probes(lambda: ready.is_set() and membership.holds_lease)
        await _listen(stack, probes, options.address, options.metrics_port)
        tasks: list[asyncio.Task[Any]] = []
        if options.webhook_port:
            name, host = options.webhook_name, options.webhook_self_signed
            certificates = Certificates(client, options.namespace, name, host, folder)
            tasks.append(asyncio.create_task(certificates.follow_forever()))
            webhooks = admission.application(kinds)
            await _listen(stack, webhooks, options.address, options.webhook_port, ssl_context=certificates.context)

        stack.push_async_callback(_leave, membership)
        workers = Workers(folder, trusted_until, options.run_timeout, options.workers + 1 + STALLED_RUNS)
        await workers.start()
        stack.push_async_callback(workers.stop)
        stack.callback(lambda: [task.cancel() for task in tasks])

        await membership.join()
        workers.labels = {SHARD_LABEL: membership.shard}
        workers.settings = {"namespace": options.namespace, "upgrades_at_once": options.upgrades_at_once}
        sharding = Sharding(client, membership, [kind.type for kind in kinds], options.watch_namespace)
        batches = Batches(workers, options.workers, options.batch_size, lambda: membership.holds_lease)
        controller = Controller(client, kinds, membership, sharding, batches, _logic(own_tasks))
        if own_tasks:

            def use_own_tasks() -> None:
                workers.variables = own_tasks.variables
                controller.logic_changed(_logic(own_tasks))

            use_own_tasks()
            tasks.append(asyncio.create_task(own_tasks.follow_forever(use_own_tasks)))
        membership.listeners += [sharding.members_changed, controller.members_changed]
        metrics.SHARDS.set_function(lambda: len(membership.members))
        watches = Watches(client, controller.index, kinds, options.watch_namespace, membership.shard)
        tasks += await watches.start_kopf()
        _stop_on_signals(stop)  # kopf has just put in its own.
        parts = (membership.keep, workers.watch, sharding.claim_forever, batches.dispatch_forever, stop.wait)
        tasks += [asyncio.create_task(part()) for part in (*parts, watches.follow_forever)]
        ready.set()
        log.info("started", extra={"shard": membership.shard, "kinds": [kind.type.kind for kind in kinds]})

        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ready.clear()
        for task in done:
            task.result()
        await batches.drain(_DRAIN_SECONDS)
    log.info("stopped")


def _logic(own_tasks: DeployTasks | None) -> str:
    """All that a run's outcome depends on, besides the cluster."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("SHELLAC_")}
    return digest([collection_digest(), settings, own_tasks and own_tasks.digest])


def _stop_on_signals(stop: asyncio.Event) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)


async def _leave(membership: Membership) -> None:
    try:
        await membership.leave()
    except ApiError as error:
        log.warning("cannot release the lease, which will run out instead: %s", error)


def _probes(is_ready: Callable[[], bool]) -> web.Application:
    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if is_ready() else web.Response(status=503, text="not serving\n")

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthy), web.get("/ready", readiness), web.get("/metrics", scrape)])
    return app


async def _listen(
    stack: contextlib.AsyncExitStack, app: web.Application, address: str | None, port: int, **options: Any
) -> None:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, address, port, **options).start()
