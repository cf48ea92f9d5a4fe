"""Keeps varnishd running the best VCL that compiles, with the current endpoints.

There is one loop. Whatever happens (an event, a failed load, a new varnishd, a dead child), it compares what runs with
what should, so bursts coalesce and nothing needs an event of its own to be put right.
"""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from _shellac.contracts.agent_status import VCLFailure
from _shellac.contracts.config import Config
from _shellac.vcl import PodState, VCLError, explain_compile_error, render_vcl, supports_invalidation
from _shellac.vcl.pools import build_pools, is_generated, switched_off

from ..kube.sources import Sources
from ..settings import READY_FILE
from ..tasks import until, woken
from ..telemetry.metrics import Metrics
from ..tls.haproxy import HAProxy
from ..varnish.admin import Admin, CommandFailed, VarnishUnreachable
from ..varnish.control import Control
from .configs import Choice, Configs
from .crashes import Crashes
from .probation import Probation, Records
from .switchboard import Loaded, Switchboard, ready_addresses
from .view import View

log = logging.getLogger(__name__)

_CHECK_EVERY = 1.0
_TIDY_AFTER = 30.0  # servers that are gone are off already; dropping them can wait
_FIRST_PROBES = 3.0
_FIRST_REQUESTS = 0.3
_DYING = 3.0  # varnishd writes its report of a panic, and then its manager has to notice
_DEFAULT_RETRY = {"maxAttempts": 3, "backoffBase": 1.0, "backoffMax": 30.0}


class Loader:
    def __init__(
        self,
        *,
        admin: Admin,
        switchboard: Switchboard,
        configs: Configs,
        sources: Sources,
        view: View,
        metrics: Metrics,
        pod_state: Callable[[], PodState],
        on_active: Callable[[Loaded, bool], None],
        crashes: Crashes,
        records: Records,
        haproxy: HAProxy,
    ) -> None:
        """`on_active` hears of each VCL that takes over, and whether the cache behind it is new."""
        self.error: VCLFailure | None = None
        self.last_good: Choice | None = None
        self.loaded_count = 0
        self._admin = admin
        self._switchboard = switchboard
        self._configs = configs
        self._sources = sources
        self._view = view
        self._metrics = metrics
        self._pod_state = pod_state
        self._on_active = on_active
        self._crashes = crashes
        self._records = records
        self._probation = Probation(records.keep)
        self._panic = ""
        self._haproxy = haproxy
        self._wake = asyncio.Event()
        self._changed = True
        self._lock = asyncio.Lock()
        self._numbers = itertools.count(int(time.time() * 1000) % 10**9)  # unlike those of the agent before this one
        self._connection = 0
        self._failures = 0
        self._due = float("inf")
        self._untidy_since: float | None = None
        self._expected: tuple[list[str], PodState] | None = None

    def notice(self, *, changed: bool = True) -> None:
        self._changed |= changed
        self._wake.set()

    async def run(self) -> None:
        async with self._lock:
            await self._resume_probation()
        complaint = ""
        while True:
            try:
                async with self._lock:
                    await self._converge()
                complaint = ""
                await woken(self._wake, min(_CHECK_EVERY, max(self._due - time.monotonic(), 0)))
            except (VarnishUnreachable, CommandFailed) as error:
                if complaint != (complaint := str(error)):
                    log.warning("%s", complaint)
                if isinstance(error, VarnishUnreachable):
                    self._switchboard.active = None
                self._changed = True
                await asyncio.sleep(0.05 if isinstance(error, VarnishUnreachable) else 1)

    async def push(self, config: Config, *, hold: float, dry_run: bool) -> Loaded:
        """Raises VCLError or VarnishUnreachable, and then the pod keeps the config that it had, or returns to it."""
        async with self._lock:
            await self._check_varnishd()
            # A new ConfigMap or Secret, or the permission to read it, may be a moment behind.
            await until(lambda: isinstance(self._configs.choose(config), Choice), 4, step=0.1)
            choice = self._configs.choose(config)
            if isinstance(choice, VCLError):
                raise choice
            if dry_run:
                loaded = await self._render(choice)
                await self._compile(loaded)
                await self._discard_unused()
                return loaded
            self._probation.pardon(choice)
            await self._records.share(None)
            await self._try(choice)
            self._configs.push(config, hold)
            self.error = None
            self.notice()  # its ConfigMaps may have changed since the pusher read them
            assert self._switchboard.active
            return self._switchboard.active

    async def _resume_probation(self) -> None:
        if (record := await self._records.read()) and (record.cause or record.until > time.time()):
            await until(lambda: self._configs.lineage() and self._sources.answered, 5)
            self.last_good = self._probation.resume(record, self._configs.lineage())

    async def _try(self, choice: Choice) -> None:
        """Runs a config, and sees a first request through it, so that a crash is the answer to its push."""
        is_new, patience = self.last_good not in (None, choice), _FIRST_REQUESTS
        try:
            await self._run(choice)
            if is_new and supports_invalidation(choice.spec):
                with contextlib.closing(Control(timeout=1)) as control:
                    await control.ask("explain", {})
        except VarnishUnreachable:
            patience = _DYING
            self.notice()
        deadline = time.monotonic() + patience * is_new
        while time.monotonic() < deadline and await self._admin.child_running():
            await asyncio.sleep(0.05)
        await self._check_varnishd()
        self._probation.check(choice)
        if not self._switchboard.active or self._switchboard.active.choice != choice:
            raise VarnishUnreachable("varnishd has stopped answering")

    async def _check_varnishd(self) -> bool:
        """Whether its child runs."""
        running = await self._admin.child_running()
        if not running and (panic := await self._admin.take_panic()):
            self._panic, self.last_good = panic, self._probation.fail(panic) or self.last_good
            self.notice()
        if not running or self._connection != self._admin.connections:
            self._switchboard.active, self._connection = None, self._admin.connections
            self._metrics.varnish_version(self._admin.banner)
        return running

    async def _converge(self) -> None:
        await self._check_varnishd()
        # A push and a replaced token run out with no event.
        expected = ([config["hash"] for config in self._configs.wanted()], self._pod_state())
        unsettled = self._switchboard.in_doubt or not (self._switchboard.active or self.error)
        if not (self._changed or unsettled or expected != self._expected or time.monotonic() >= self._due):
            return
        self._changed, self._expected, self._due = False, expected, float("inf")
        await until(self._inputs_answered, 5)
        error: VCLFailure | None = None
        for config_hash, choice in self._configs.choices(self.last_good):
            try:
                if isinstance(choice, VCLError):
                    raise choice
                await self._run(choice)
                self._configs.remember(config_hash)
                break
            except VCLError as failure:
                error = error or {**failure.failure(), "hash": config_hash}
        if not self._switchboard.active:
            self._probation.pardon()  # A config that crashes at times is better than none.
        self._report(error)

    def _inputs_answered(self) -> bool:
        list(self._configs.choices(None))  # starts the watches that the configs known by now need
        return self._sources.answered

    def _report(self, error: VCLFailure | None) -> None:
        if error and error != self.error:
            log.error("config %(hash)s does not load: %(field)s, line %(line)s: %(cause)s", error)
        self._failures = (self._failures + 1 if error == self.error else 1) if error else 0
        self.error = error
        if error:
            retry = next((config["spec"]["retry"] for config in self._configs.wanted()), _DEFAULT_RETRY)
            quick = self._failures < retry["maxAttempts"]
            pause = retry["backoffBase"] * 2 ** min(self._failures - 1, 30) if quick else retry["backoffMax"]
            self._due = min(self._due, time.monotonic() + min(pause, retry["backoffMax"]))

    async def _run(self, choice: Choice) -> None:
        self._probation.check(choice)
        active = self._switchboard.active
        if active and is_generated(choice.spec) and self._still_fits(active, choice):
            return
        loaded = await self._render(choice)
        if active and loaded.pools is None and not active.off and loaded.rendered.text == active.rendered.text:
            await self._haproxy.configure(choice.certificates)
            active.choice, active.endpoints, self.last_good = choice, loaded.endpoints, choice
            self._on_active(active, False)
            return
        self._switchboard.coming = loaded
        try:
            await self._compile(loaded)
            await self._haproxy.configure(choice.certificates)
            start = not await self._check_varnishd()
            self._probation.check(choice)  # varnishd may have been dying of it all the while
            if loaded.pools is None and not start:
                await self._await_probes(loaded)
            self._probation.begin(self.last_good, choice)
            await self._switchboard.take_over(loaded, start=start)
        except CommandFailed as failure:  # such as a child that does not start, or a vcl_init that fails in it
            raise await asyncio.to_thread(explain_compile_error, loaded.rendered, str(failure)) from None
        finally:
            self._switchboard.coming = None
        self.last_good, self._untidy_since = choice, None
        self._on_active(loaded, start)
        if start and READY_FILE.exists():
            self._crashes.note(self._panic)
            self._panic = ""
        log.info("%s is active", loaded.name)
        await self._discard_unused()

    async def _discard_unused(self) -> None:
        with contextlib.suppress(ValueError):  # A varnishd that is crashing gives no list.
            self.loaded_count = await self._admin.discard_unused()

    def _still_fits(self, active: Loaded, choice: Choice) -> bool:
        same_state = replace(active.state, vcl_name=PodState.vcl_name, sick=frozenset()) == self._pod_state()
        if active.choice != choice or not same_state or self._switchboard.in_doubt:
            return False
        compiled = {server for pool in active.pools or () for server in pool.servers}
        wanted = {server for pool in build_pools(choice.spec, self._view.topology(choice)) for server in pool.servers}
        if not wanted < compiled:
            self._untidy_since = None
            return wanted == compiled
        self._untidy_since = self._untidy_since or time.monotonic()
        self._due = min(self._due, self._untidy_since + _TIDY_AFTER)
        return time.monotonic() < self._untidy_since + _TIDY_AFTER

    async def _render(self, choice: Choice) -> Loaded:
        try:
            self._view.groups(choice)
            await until(lambda: self._sources.answered, 0.5 if self._switchboard.active else 3)
            state = replace(self._pod_state(), vcl_name=f"shellac_{next(self._numbers)}_{choice.hash}")
            if (active := self._switchboard.active) and any("probe" in each for each in choice.spec["backends"]):
                health = await self._admin.health(active.name)
                state = replace(state, sick=frozenset(name for name, healthy in health.items() if not healthy))
            topology, addresses = self._view.topology(choice), ready_addresses(self._view, choice)
            pools = build_pools(choice.spec, topology) if is_generated(choice.spec) else None
            rendered = await asyncio.to_thread(render_vcl, choice.config, topology, state)
        except (VCLError, VarnishUnreachable):
            raise
        except Exception as error:  # a config that did not come from the roles can hold anything
            raise VCLError("config", 0, f"it cannot be rendered: {error!r}") from error
        return Loaded(choice, state, rendered, pools, addresses, switched_off(pools or []))

    async def _compile(self, loaded: Loaded) -> None:
        started = time.monotonic()
        try:
            await self._admin.load(loaded.name, loaded.rendered.text)
        except CommandFailed as failure:
            self._metrics.vcl_load(False, time.monotonic() - started)
            raise await asyncio.to_thread(explain_compile_error, loaded.rendered, str(failure)) from None
        self._metrics.vcl_load(True, time.monotonic() - started)

    async def _await_probes(self, loaded: Loaded) -> None:
        """The user's probes start sick. Those backends that were not sick before get time for their first probe."""
        active = self._switchboard.active
        before = await self._admin.health(active.name) if active else {}
        deadline = time.monotonic() + _FIRST_PROBES
        while time.monotonic() < deadline:
            health = await self._admin.health(loaded.name)
            if all(healthy or not before.get(name, True) for name, healthy in health.items()):
                return
            await asyncio.sleep(0.02)
