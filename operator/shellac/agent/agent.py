"""Wires the agent's parts together, and takes them through a pod's life: start, warm, serve, drain."""

import asyncio
import contextlib
import functools
import logging
import os
import secrets
import time

from _shellac.contracts import layout, tls
from _shellac.contracts.capacity import Capacity
from _shellac.contracts.frames import encode
from _shellac.contracts.names import token_secrets
from _shellac.invalidation.profiles import tag_headers
from _shellac.vcl import PodState, supports_invalidation
from _shellac.vcl.context import effective_spec

from .. import logs
from .config.configs import Configs
from .config.crashes import Crashes
from .config.health import Health
from .config.loader import Loader
from .config.probation import Records
from .config.switchboard import Loaded, Switchboard
from .config.verification import Verification
from .config.view import View
from .draining import wait_until_quiet
from .invalidation.access import Gatekeeper
from .invalidation.checker import Checker
from .invalidation.dispatcher import Dispatcher
from .invalidation.forwarding.forwarder import Forwarder
from .invalidation.forwarding.marks import Marks
from .invalidation.intake import Intake
from .invalidation.invalidator import Invalidator
from .invalidation.kept_history import KeptHistory
from .invalidation.proxy import Proxy
from .invalidation.releases import Releases
from .invalidation.retirements import Retirements
from .kube.discovery import Discovery
from .kube.sources import Sources
from .kube.tokens import Tokens, invalidation_token, token_in
from .kube.watch import connect
from .mesh import timing
from .mesh.delivery import Delivery
from .mesh.fence import Fence
from .mesh.journal import Journal
from .mesh.lease import Lease
from .mesh.line_log import LineLog
from .mesh.members import Members, member_key
from .mesh.mesh import Mesh
from .settings import AGENT_DIR, READY_FILE, VARNISH_DIR, Settings, replace_file
from .tasks import keep_running, spawn, until, woken
from .telemetry.log import follow_log
from .telemetry.metrics import Metrics
from .telemetry.outcomes import Outcomes
from .telemetry.sampling import Sampling
from .telemetry.tally import Tally
from .tls.haproxy import HAProxy
from .varnish.admin import Admin, VarnishUnreachable
from .varnish.control import Control
from .varnish.flushes import Flush
from .varnish.tools import Tools
from .warming.handoff import Warming

log = logging.getLogger(__name__)

_FIRST_LEASE_SECONDS = 6.0  # without one the pod still serves, by passing
_FIRST_VCL_SECONDS = 60.0  # invalidations wait so long for a new agent to load its VCL
_INDEX_FILE = AGENT_DIR / "index"  # has Lease.index for the next agent
_NO_INDEX = "none"


class Agent:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.warmed = False
        self._changed = asyncio.Event()
        self._debounce: asyncio.TimerHandle | None = None
        origin = f"{settings.pod}.{secrets.token_hex(4)}"

        self.client = connect(settings)
        self.metrics = Metrics(settings.cache, settings.namespace)
        self.sources = Sources(self.client, settings, self._cluster_changed)
        self.tokens = Tokens(self.sources, settings)
        self.configs = Configs(self.sources, settings)
        self.discovery = Discovery(self.sources, settings)
        self.members = Members(member_key(settings.pod, settings.address), self._changed.set)
        self.view = View(settings, self.discovery, self.configs, self.members)

        admin, self.tools = Admin(), Tools()
        # An invalidation that is given up on costs the whole cache, so this waits long.
        control = self.control = Control(timeout=120, on_lost=lambda: self.loader.notice(changed=False))
        self._capacity, self.crashes = Capacity.read(os.environ), Crashes()
        self._tally, self.sampling = Tally(AGENT_DIR / "tally"), Sampling(Control(timeout=2))
        self.outcomes = Outcomes(self.tools, self._tally, self.sampling, lambda: bool(self.invalidator.has_shellac_vcl))
        self.haproxy = HAProxy()
        self.verification = Verification(self.view, lambda: self.loader.last_good)
        self.switchboard = Switchboard(self.view, admin, control)
        self.health = Health(self.switchboard, admin, self.tools, lambda: self._tally.sums["failures"]["no_response"])
        self.loader = Loader(
            admin=admin,
            switchboard=self.switchboard,
            configs=self.configs,
            sources=self.sources,
            view=self.view,
            metrics=self.metrics,
            pod_state=self._pod_state,
            on_active=self._vcl_changed,
            crashes=self.crashes,
            records=Records(self.client, settings),
            haproxy=self.haproxy,
        )

        # Requests that run the user's VCL have connections of their own, so that they cannot hold up the rest.
        invalidations = LineLog(AGENT_DIR / "invalidations")
        self.invalidator = Invalidator(control, Control(), admin, KeptHistory(invalidations), self.metrics)
        self.checker = Checker(self.invalidator, Control())
        self.journal = Journal(self.invalidator, invalidations, lambda batch: self.forwarder.take_batch(batch))
        access = Gatekeeper(
            functools.partial(invalidation_token, self.sources), lambda: self.view.pod_networks(self.loader.last_good)
        )
        self.mesh = Mesh(
            origin,
            settings.namespace,
            self.members,
            self.journal,
            self.invalidator,
            self.tokens,
            on_ack=lambda member, frame: self.delivery.take_ack(member, frame),
            on_batch=lambda batch: access.spend(*batch["requests"]),
            on_warming=lambda member, frame, reply: spawn(self.warming.answer(member, frame, reply)),
            is_stalled=lambda: self.is_stalled,
            on_forwarding=lambda frame: self.forwarder.take_frame(frame),
        )
        fence = Fence(self.client, settings, origin)
        self.lease = Lease(self.members, self.mesh, self.journal, self.invalidator, fence)
        self.delivery = Delivery(
            origin, self.members, self.mesh, self.journal, fence, self.metrics, lambda: self.forwarder.wake()
        )
        marks, read_token = Marks(self.client, settings), functools.partial(token_in, self.sources)
        self.forwarder: Forwarder = Forwarder(
            origin, settings, self.mesh, self.delivery, self.journal, marks, read_token
        )
        self.retirements = Retirements(self.journal, self.delivery)
        self.dispatcher = Dispatcher(settings, self.delivery, self.invalidator, Control(), admin, self.metrics)
        self.intake = Intake(settings, access, self.dispatcher, self.invalidator, self.metrics)
        self.proxy = Proxy(self.intake)
        self._releases = Releases(self.client, settings, self.view, self.switchboard, self.dispatcher)
        self.warming = Warming(settings, self.members, self.mesh, self.tools, self.switchboard, self.invalidator)

    @property
    def ready(self) -> bool:
        return self.warmed and self.switchboard.active is not None and not self.is_stalled

    @property
    def is_stalled(self) -> bool:
        return self.control.unanswered_for > timing.STALLED

    async def run(self) -> None:
        """Never returns; if a part fails, so does the agent, and the supervisor starts a new one."""
        (AGENT_DIR / layout.DRAINED_FILE).unlink(missing_ok=True)
        keep_running(follow_log, self._tally.add, self.sampling.add)
        keep_running(self.health.run)
        for work in (self._releases.run, self.forwarder.run, self.forwarder.keep_marks):
            keep_running(work)
        self.sources.watch("services")
        self._cluster_changed()
        await self._inherit_vcl()
        await asyncio.gather(
            self.loader.run(),
            self._follow(),
            self._open_intake(),
            self._become_ready(),
            self.lease.run(),
            self.invalidator.wake_lurker(),
            self.proxy.sweep(),
            self.outcomes.run(),
            self.verification.run(),
            self.warming.keep_track(),
            self.sources.keep_house(self._touch_sources),
        )

    async def stop(self) -> None:
        """Drains if the whole pod is going. If only the agent is, Varnish carries on until the next one comes."""
        if await until(self._pod_is_stopping, 2) and self.switchboard.active:
            await self._drain(self.switchboard.active)
        if self._pod_is_stopping():
            (AGENT_DIR / layout.DRAINED_FILE).touch()
        await self.client.close()

    async def _inherit_vcl(self) -> None:
        """Lets the lease of the agent before this one be renewed at once. A compile could take longer than it lasts."""
        if _INDEX_FILE.exists() and (index := _INDEX_FILE.read_text()) not in ("", _NO_INDEX):
            with contextlib.suppress(VarnishUnreachable):
                if (await self.control.ask("lease", {})).header("shellac-answer"):
                    self.invalidator.has_shellac_vcl, self.lease.index = True, index

    def _pod_is_stopping(self) -> bool:
        own = (pod for pod in self.discovery.pods() if pod.endpoint.address == self.settings.address)
        return (VARNISH_DIR / layout.STOPPING_FILE).exists() or any(pod.terminating for pod in own)

    async def _drain(self, active: Loaded) -> None:
        spec, started = active.choice.spec, time.monotonic()
        delay, timeout = spec["drain"]["delay"], spec["drain"]["timeout"]
        log.info("draining")
        self.view.draining = self.proxy.draining = True
        self.mesh.announce_leaving()
        self._changed.set()
        if self.invalidator.has_shellac_vcl:
            with contextlib.suppress(VarnishUnreachable, TimeoutError):
                await asyncio.wait_for(self.control.ask("drain", {}), 2)
        # The delay is for kube-proxy and load balancers to stop sending new connections.
        await asyncio.gather(self.warming.hand_off(delay + timeout / 2), asyncio.sleep(delay))
        listening = {spec["proxyProtocol"]["port"]} if spec["proxyProtocol"]["enabled"] else set()
        if tls.serves_tls(spec):
            await self.haproxy.reload()  # It does not pass on varnishd's `Connection: close`.
            listening.add(tls.HTTPS_PORT)
        await wait_until_quiet(self.tools, listening, started + delay + timeout)
        if tls.serves_tls(spec):
            await self.haproxy.close_connections()
        await until(lambda: not any(connection.busy for connection in self.proxy.connections), 6)
        await self.forwarder.drain()
        with contextlib.suppress(VarnishUnreachable):
            await self.lease.give_up()
        self.mesh.broadcast(encode({"type": "bye"}))
        log.info("drained in %.1f s", time.monotonic() - started)

    def _pod_state(self) -> PodState:
        keys = self.tokens.keys("hop") or (secrets.token_hex(16),)
        return PodState(hop_keys=keys, capacity=self._capacity)

    def _cluster_changed(self) -> None:
        self.tokens.refresh()
        self.configs.follow_maintenance()
        for name in {name for config in self.configs.wanted() for name in token_secrets(config["spec"])}:
            self.sources.watch("secrets", name)  # This keeps it going between invalidations.
        slices = self.sources.watch("endpointslices")
        if slices.listed or slices.items:
            self.members.set_listed(self.discovery.pods())
        active = self.switchboard.active
        if not (delay := active.choice.spec["debounce"]["duration"] if active else 0):
            self._changed.set()
        elif not self._debounce or self._debounce.when() <= asyncio.get_running_loop().time():
            self._debounce = asyncio.get_running_loop().call_later(delay, self._changed.set)

    async def _follow(self) -> None:
        while await woken(self._changed, None):
            self.loader.notice()
            await self.switchboard.follow()

    def _touch_sources(self) -> None:
        self._cluster_changed()
        for _, choice in self.configs.choices(self.loader.last_good):
            if not isinstance(choice, Exception):
                self.view.groups(choice)

    def _vcl_changed(self, active: Loaded, cache_is_new: bool) -> None:
        spec = effective_spec(active.choice.spec)
        logs.configure(spec["logging"]["level"], spec["logging"]["format"] == "json")
        self.invalidator.has_shellac_vcl = supports_invalidation(spec)
        if cache_is_new:
            self.invalidator.owes_flush = Flush.STARTED  # which also sets the first stamp
        indexed = sorted(header.name for header in tag_headers(spec["invalidation"]["profiles"]))
        self.lease.index = " ".join(["keys", *indexed]) if self.invalidator.has_shellac_vcl else _NO_INDEX
        replace_file(_INDEX_FILE, self.lease.index)
        self.delivery.leases_bind = spec["invalidation"]["whenCutOff"] == "pass"
        self.dispatcher.configure(active)
        self.intake.configure(active)
        service = self.sources.watch("services").items.get(self.settings.cache)
        self.forwarder.configure(active, service["metadata"]["uid"] if service else self.settings.address)
        self.retirements.configure(spec)
        self.lease.renew_soon()

    async def _open_intake(self) -> None:
        await until(lambda: self.intake.dialects, _FIRST_VCL_SECONDS)
        await until(lambda: self.mesh.resumed and not self.members.doubt, timing.SILENT)
        self.intake.opened.set()

    async def _become_ready(self) -> None:
        await until(lambda: self.switchboard.active, float("inf"))
        await until(lambda: self.lease.held, _FIRST_LEASE_SECONDS)
        if (active := self.switchboard.active) and self.lease.held and not READY_FILE.exists():
            await spawn(self.warming.warm_up(active.choice.spec))
        READY_FILE.touch()
        self.warmed = True
        log.info("ready")
