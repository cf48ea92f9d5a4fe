"""The agents' real lease, mesh, journal and delivery, with a fake clock, network, API server and varnishd.

Time jumps to the next timer, so a minute of faults takes milliseconds, and a seed gives the same run every time.
"""

import asyncio
import contextvars
import itertools
import json
import random
from types import SimpleNamespace

from _shellac.contracts.frames import encode
from shellac.agent.kube.discovery import cache_pods
from shellac.agent.mesh import delivery, fence, journal, lease, members, mesh
from shellac.agent.settings import Settings
from shellac.kube.client import ApiError

CLOCKED = (delivery, fence, journal, lease, members, mesh)
EPOCH = 1_800_000_000
_BREAKS_AFTER = 4  # TCP_USER_TIMEOUT
_READY_WITHOUT_A_LEASE = 6
_dialling = contextvars.ContextVar("agent")
_ANYTHING = SimpleNamespace(broadcast=lambda *_: None, setsockopt=lambda *_: None)


class Loop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self.now, self.world, self._selector = 0.0, None, self

    def time(self):
        return self.now

    def select(self, timeout):
        self.now += timeout

    def _process_events(self, _):
        pass

    def _write_to_self(self):
        pass

    async def create_connection(self, factory, address, _):
        return await self.world.connect(_dialling.get(), factory(), address)


class End:
    """One end of a connection. What is written during a partition waits, until it heals or the connection breaks."""

    def __init__(self, world, agent, protocol):
        self.world, self.agent, self.protocol = world, agent, protocol
        self.other, self.closed, self.held = None, False, []

    def write(self, data):
        if not self.held and self.world.reaches(self.agent.pod, self.other.agent.pod):
            self.world.loop.call_soon(self.other.receive, data)
        else:
            if not self.held:
                self.world.stuck.append(self)
                self.world.loop.call_later(_BREAKS_AFTER, lambda held=self.held: held and self.abort())
            self.held.append(data)

    def resume(self):
        held, self.held = self.held, []
        for data in () if self.closed else held:
            self.write(data)
        held.clear()

    def receive(self, data):
        if self.closed:
            self.other.abort()
        elif data:
            self.protocol.data_received(data)

    def abort(self):
        if not self.closed:
            self.closed = True
            self.world.loop.call_soon(self.protocol.connection_lost, None)
            if self.world.reaches(self.agent.pod, self.other.agent.pod):
                self.world.loop.call_soon(self.other.abort)

    def is_closing(self):
        return self.closed

    def get_write_buffer_size(self):
        return 0

    def get_extra_info(self, _):
        return _ANYTHING


class Pod:
    """With its varnishd, which outlives an agent."""

    def __init__(self, world, name, address, namespace="shop"):
        self.world, self.name, self.address, self.namespace, self.agent = world, name, address, namespace, None
        self.tokens = world.tokens
        self.slices, self.frames = [], []
        self.applied, self.emptied, self.until, self.state, self.serving = set(), world.loop.now, 0, "", False

    @property
    def has_api(self):
        return self in self.world.pods and self not in self.world.without_api

    def append(self, frame):
        """It also stands in for the file of the agent's journal."""
        self.frames.append(frame)

    def read(self):
        return list(map(json.loads, self.frames))


class Agent:
    """It also stands in for its own invalidator, tokens and API client."""

    has_shellac_vcl, stamps, stable_stamps, owes_flush = True, 0, 0, False

    def __init__(self, pod):
        self.pod, self.world, self.alive, self.ends, pod.agent = pod, pod.world, True, [], self
        self.settings, origin = (
            Settings("web", pod.namespace, pod.name, pod.address, ""),
            f"{pod.name}.{next(self.world.numbers)}",
        )
        self.members = members.Members(members.member_key(pod.name, pod.address), lambda: None)
        log, record = journal.Journal(self, pod), fence.Fence(self, self.settings, origin)
        unused = dict.fromkeys(("on_batch", "on_warming", "is_stalled"), lambda *_: False)
        self.mesh = mesh.Mesh(origin, pod.namespace, self.members, log, self, self, on_ack=self.take_ack, **unused)
        self.lease = lease.Lease(self.members, self.mesh, log, self, record)
        self.delivery = delivery.Delivery(origin, self.members, self.mesh, log, record, _ANYTHING)
        self.context = contextvars.Context()
        self.context.run(_dialling.set, self)
        self.mesh._members_changed = lambda inner=self.mesh._members_changed: self.context.copy().run(inner)
        self.members.listeners[-1] = self.mesh._members_changed
        self.task = self.world.loop.create_task(self.lease.run())
        self.hear_of_pods(self.world.slices)

    def hear_of_pods(self, slices):
        """With no API server, an agent has the list that the one before it wrote down."""
        if self.pod.has_api:
            self.pod.slices, self.pod.tokens = slices, self.world.tokens
        if self.alive:
            self.members.set_listed(cache_pods(self.pod.slices, self.settings))

    def take_ack(self, member, frame):
        self.delivery.take_ack(member, frame)

    def keys(self, _):
        return self.pod.tokens

    def kill(self):
        self.alive, self.members.known = False, {}
        self.task.cancel()
        for end in self.ends:
            end.abort()

    def apply(self, batch, done):
        if self.alive and self.owes_flush:
            self.owes_flush, self.pod.emptied = False, self.world.loop.now
        if self.alive and batch:
            self.pod.applied.update(batch["keys"].split())
        self.world.loop.call_soon(done, self.alive, "", [])

    def flush(self, _reason):
        self.owes_flush = True
        self.apply(None, lambda *_: None)

    def mark_stable(self, _):
        pass

    async def read_state(self):
        return self.pod.state

    async def write_lease(self, until, state):
        if self.alive:
            self.apply(None, lambda *_: None)
            self.pod.until, self.pod.state = until, state
            self.world.leased(self.pod)
        return self.alive

    async def _reach_api(self):
        await asyncio.sleep(self.world.draw.uniform(0, 0.05))
        if not self.alive or not self.pod.has_api or self.world.fence is None:
            raise ApiError(0, "no answer")

    async def items(self, *_):
        await self._reach_api()
        return self.world.slices

    async def request(self, method, _, change=None, **__):
        await self._reach_api()
        record = self.world.fence
        if method == "PATCH":
            if change.get("metadata", record["metadata"])["resourceVersion"] != record["metadata"]["resourceVersion"]:
                raise ApiError(409, "conflict")
            data = {key: value for key, value in (record["data"] | change["data"]).items() if value}
            self.world.write_fence(data, record["metadata"]["uid"])
        return self.world.fence


class World:
    def __init__(self, loop, seed):
        self.loop, self.draw, self.numbers, loop.world = loop, random.Random(seed), itertools.count(1), self
        self.pods, self.slices, self.cuts, self.without_api, self.stuck = [], [], set(), set(), []
        self.promised, self.stale, self.story, self.fence_leases = {}, [], [], 0
        self.tokens, self.has_service = ("token",), True
        self.write_fence({})

    def write_fence(self, data, uid=None):
        self.fence = {
            "metadata": {"uid": uid or next(self.numbers), "resourceVersion": next(self.numbers)},
            "data": data,
        }

    def reaches(self, one, other):
        return frozenset((one, other)) not in self.cuts

    async def connect(self, agent, protocol, address):
        pod = next((each for each in self.pods if each.address == address), None)
        if not (agent.alive and pod and pod.agent.alive and self.reaches(agent.pod, pod)):
            await asyncio.sleep(0.5)
            raise OSError
        near, far = End(self, agent, protocol), End(self, pod.agent, pod.agent.mesh.accept())
        near.other, far.other = far, near
        for end in (near, far):
            end.agent.ends.append(end)
            end.protocol.connection_made(end)

    def publish(self):
        """Each agent hears of it after a delay of its own."""
        endpoints = [
            {"addresses": [pod.address], "targetRef": {"name": pod.name}, "conditions": {"serving": pod.serving}}
            for pod in (self.pods if self.has_service else ())
        ]
        self.slices = [{"metadata": {"labels": {"kubernetes.io/service-name": "web"}}, "endpoints": endpoints}]
        for pod in self.pods:
            self.loop.call_later(self.draw.uniform(0, 0.3), lambda pod=pod: pod.agent.hear_of_pods(self.slices))

    def add_pod(self):
        number = next(self.numbers)
        self.pods.append(pod := Pod(self, f"web-{number}", f"10.0.0.{number}"))
        self.publish()
        Agent(pod)
        self.loop.call_later(_READY_WITHOUT_A_LEASE, self.become_ready, pod)

    def become_ready(self, pod):
        if not pod.serving:
            pod.serving = True
            self.publish()

    def leased(self, pod):
        if pod not in self.pods:
            return
        self.become_ready(pod)
        self.fence_leases += all(not self.reaches(pod, other) for other in self.pods if other is not pod)
        self.check([pod], self.promised)

    def purge(self, pod):
        key, agent, sent = f"key{next(self.numbers)}", pod.agent, self.loop.now

        def answered(outcome):
            if outcome.status == 200 and agent.alive:
                self.promised[key] = sent
                self.story.append(f"{self.loop.now:.2f}: {pod.name} answers 200 to {key}, from {sent:.2f}")
                self.check(self.pods, {key: sent})

        if agent.alive and pod.serving:
            agent.delivery.submit([key], False, {}, False, answered)

    def check(self, pods, promised):
        """The guarantee: a pod that has a lease has applied every purge that got a 200, or has emptied its cache."""
        for pod in (pod for pod in pods if pod.until > EPOCH + self.loop.now):
            missed = [key for key, sent in promised.items() if key not in pod.applied and pod.emptied < sent]
            self.stale += (f"{self.loop.now:.2f}: {pod.name} serves {key}" for key in missed)

    def wait(self, _):
        pass

    def cut_off(self, pod):
        self.cuts |= {frozenset((pod, other)) for other in self.pods if other is not pod}

    def cut_one_link(self, pod):
        self.cuts.add(frozenset((pod, self.draw.choice(self.pods))))

    def lose_api(self, pod):
        self.without_api.add(pod)

    def lose_api_everywhere(self, _):
        self.without_api.update(self.pods)

    def cut_off_from_everything(self, pod):
        self.cut_off(pod)
        self.lose_api(pod)

    def regain_api(self, _):
        self.without_api.clear()
        self.publish()

    def heal(self, _):
        self.cuts.clear()
        stuck, self.stuck = self.stuck, []
        for end in stuck:
            end.resume()

    def kill_agent(self, pod):
        pod.agent.kill()
        self.loop.call_later(self.draw.uniform(0.1, 6), lambda: pod in self.pods and not pod.agent.alive and Agent(pod))

    def replace_pod(self, pod):
        pod.agent.kill()
        self.pods.remove(pod)
        self.add_pod()

    def drain_pod(self, pod):
        pod.until = 0
        pod.agent.mesh.broadcast(encode({"type": "bye"}))
        self.loop.call_soon(self.loop.call_soon, self.replace_pod, pod)

    def drain_the_others(self, pod):
        """Or as many as are not locked out, if any is."""
        for other in [each for each in self.pods if each not in (self.without_api or {pod})]:
            self.drain_pod(other)

    def lose_the_others(self, pod):
        """They say goodbye to the pod that has no API server, and their successors never reach it."""
        self.drain_the_others(lost := next(iter(self.without_api), pod))
        self.loop.call_later(0.01, self.cut_off, lost)

    def scale_up(self, _):
        self.add_pod()
        self.add_pod()

    def delete_service(self, _):
        self.has_service = False
        self.publish()

    def restore_service(self, _):
        self.has_service = True
        self.publish()

    def lock_out(self, pod):
        """The API server refuses the pod, and the cache gets a token that the pod cannot read."""
        self.lose_api(pod)
        self.tokens = (f"token{next(self.numbers)}", *self.tokens)
        self.publish()

    def restore_a_copy(self, _):
        """Its pod has the token, and a list that holds the original's pods. It purges as soon as it can."""
        copy = Pod(self, "web-0", f"10.1.0.{next(self.numbers)}", "restored")
        own = {"addresses": [copy.address], "targetRef": {"name": copy.name}}
        copy.slices = [piece | {"endpoints": [*piece["endpoints"], own]} for piece in self.slices]
        self.loop.call_later(0.2, Agent(copy).delivery.submit, ["foreign"], False, {}, False, lambda _: None)

    def replace_fence(self, _):
        self.write_fence({})
        self.regain_api(_)

    def empty_fence(self, _):
        self.write_fence({}, self.fence["metadata"]["uid"])
        self.regain_api(_)

    async def run(self, faults, sizes):
        for _ in range(self.draw.choice(sizes)):
            self.add_pod()
        await asyncio.sleep(1.6)
        for fault in faults(self.draw):
            pod = self.draw.choice(self.pods)
            self.story.append(f"{self.loop.now:.2f}: {fault} {pod.name}")
            getattr(self, fault)(pod)
            await asyncio.sleep(self.draw.uniform(0, 0.4))
            self.purge(self.draw.choice(self.pods))
            await asyncio.sleep(self.draw.choice((0.3, 1, 5)))
        await asyncio.sleep(2)


def simulate(seed, faults, monkeypatch, sizes=(2, 3, 3)):
    """`faults` draws the names of World's faults from a random generator. Returns the world as it ended."""
    loop = Loop()
    clock = SimpleNamespace(time=lambda: EPOCH + loop.now, monotonic=loop.time)
    for module in CLOCKED:
        monkeypatch.setattr(module, "time", clock)
    world = World(loop, seed)
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(world.run(faults, sizes))
    return world
