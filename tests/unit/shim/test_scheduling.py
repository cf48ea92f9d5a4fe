"""When the controller runs a playbook or an observer. The clock, the API server and the runs are fakes.

A case is a list of (second, event), and gives the runs as "SECOND play" or "SECOND observe". The resource `web` exists
from second 0, and a run takes no time unless the case says so.
"""

import asyncio
import copy
import itertools
import time
from types import SimpleNamespace

import pytest
from _shellac.contracts.run_result import RunResult
from shellac.kube.client import ApiError
from shellac.shim.controller import Controller
from shellac.shim.kinds import Kind, ObjectKey, ObjectType
from shellac.shim.sharding.assignment import SHARD_LABEL

from tests.support.fake_time import run_in_fake_time

THING = ObjectType("example.com/v1", "Thing", "things")
SERVICE = ObjectType("v1", "Service", "services")
CONFIG_MAP = ObjectType("v1", "ConfigMap", "configmaps")
KIND = Kind(THING, "play", "observe", "", False, (SERVICE,), (CONFIG_MAP,), ())
FAILED = {"error": "no"}
SLICES = [{"kind": "EndpointSlice", "namespace": "shop", "labels": {"service": "app", "tier": "front"}}]


class World:
    """Stands in for the API client, the membership, the sharding and the queue."""

    def __init__(self, plays, observations, run_seconds):
        self.shard = self.rightful = "here"
        self.holds_lease, self.reachable, self.watching = True, True, True
        self.runs, self.requests, self.objects = [], [], {}
        self._answers = {"play": list(plays), "observe": list(observations)}
        self._run_seconds, self._versions, self._started = run_seconds, itertools.count(1), time.monotonic()
        self.write(CONFIG_MAP)
        self.restart()

    def restart(self, logic="logic"):
        self.controller = Controller(self, [KIND], self, self, self, logic)
        for object_type in (SERVICE, THING):
            if body := self.read(object_type):
                self._announce(object_type, body, False)

    def read(self, object_type):
        return copy.deepcopy(self.objects.get(object_type.path("shop", "web")))

    def write(self, object_type, metadata=(), **fields):
        version = str(next(self._versions))
        new = {"name": "web", "namespace": "shop", "uid": version, "labels": {SHARD_LABEL: "here"}}
        body = (self.read(object_type) or {"kind": object_type.kind, "metadata": new}) | fields
        body["metadata"] |= dict(metadata, resourceVersion=version)
        self.objects[object_type.path("shop", "web")] = body
        self._announce(object_type, self.read(object_type), False)
        return self.read(object_type)

    def delete(self, object_type):
        body = self.objects.pop(object_type.path("shop", "web"))
        body["metadata"]["resourceVersion"] = str(next(self._versions))
        self._announce(object_type, body, True)

    def _announce(self, object_type, body, deleted):
        if not self.watching or not hasattr(self, "controller"):
            return
        if object_type is THING:
            ours = body["metadata"]["labels"][SHARD_LABEL] == self.shard
            self.controller.index.resource_seen(KIND, body, deleted or not ours)
        elif object_type is SERVICE:
            self.controller.index.object_seen(SERVICE, body, deleted)
        else:
            self.controller.index.dependency_seen(object_type.kind, body, deleted)

    async def find(self, path, metadata=False):
        self.requests.append(("GET", path))
        if not self.reachable:
            raise ApiError(0, "no answer")
        return copy.deepcopy(self.objects.get(path))

    async def request(self, method, path, body, **_):
        self.requests.append((method, path))
        if path.endswith("/status"):
            if not self.read(THING):
                raise ApiError(404, "gone")
            return self.write(THING, status={"operator": body[-1]["value"]})
        return body

    def rightful_shard(self, kind, body):
        return self.rightful

    async def relabel(self, object_type, body, shard):
        self.runs.append(f"{self._now()} hand over")
        return self.write(object_type, {"labels": {SHARD_LABEL: shard}})

    def withdraw_unwanted(self):
        pass

    async def submit(self, item):
        item.resource, item.started, name = item.fetch(), time.monotonic(), item.entrypoint.name
        self.runs.append(f"{self._now()} {name}")
        found = {}
        if name == "play":
            reference = {"kind": "Thing", "name": "web", "uid": item.resource["metadata"]["uid"], "controller": True}
            service, owner = self.read(SERVICE), {"ownerReferences": [reference]}
            if not service or service["spec"] != "wanted" or not owner.items() <= service["metadata"].items():
                service = self.write(SERVICE, owner, spec="wanted")
            version = self.read(CONFIG_MAP)["metadata"]["resourceVersion"] if self.read(CONFIG_MAP) else ""
            read = {"kind": "ConfigMap", "namespace": "shop", "name": "web", "resourceVersion": version}
            found = {"objects": [service], "depends_on": [read]}
        await asyncio.sleep(self._run_seconds)
        return RunResult(**found, **(self._answers[name].pop(0) if self._answers[name] else {}))

    def _now(self):
        return f"{round(time.monotonic() - self._started, 1):g}"


def simulate(events=(), plays=(), observations=(), run_seconds=0):
    async def story():
        world, now = World(plays, observations, run_seconds), 0
        world.write(THING, {"generation": 1})
        for second, event in events:
            await asyncio.sleep(second - now)
            event(world)
            now = second
        await asyncio.sleep(3600)
        return world

    return run_in_fake_time(story())


def edit(world):
    world.write(THING, {"generation": world.read(THING)["metadata"]["generation"] + 1})


def write(object_type, metadata=(), **fields):
    return lambda world: world.write(object_type, metadata, **fields)


def delete(object_type):
    return lambda world: world.delete(object_type)


def become(**state):
    return lambda world: vars(world).update(state)


def unseen(event):
    def happen(world):
        world.watching = False
        event(world)
        world.watching = True

    return happen


def slice_changes(namespace="shop", **labels):
    body = {"metadata": {"namespace": namespace, "labels": labels}}
    return lambda world: world.controller.index.observed_seen("EndpointSlice", body, False)


def another_replica_joins(world):
    world.rightful = "there"
    world.controller.members_changed()


def case(expected, *events, **options):
    return SimpleNamespace(expected=["0 play", *filter(None, expected.split(", "))], events=events, options=options)


CASES = {
    "a new resource runs once": case(""),
    "an edit runs": case("9 play", (9, edit)),
    "an annotation runs": case("9 play", (9, write(THING, {"annotations": {"a": "b"}}))),
    "edits during a run make one more": case("5 play", (1, edit), (2, edit), (3, edit), run_seconds=5),
    "an edited object is repaired": case("9 play", (9, write(SERVICE, spec="other"))),
    "a deleted object is repaired": case("9 play", (9, delete(SERVICE))),
    "an object that is deleted during the run is repaired": case("5 play", (1, delete(SERVICE)), run_seconds=5),
    "an object that is edited during the run is repaired": case("5 play", (1, write(SERVICE, spec="x")), run_seconds=5),
    "a write that changes nothing costs no run": case("", (9, write(SERVICE))),
    "an edit that the API server does not confirm costs no run": case(
        "",
        (9, lambda world: world.controller.index.object_seen(SERVICE, world.read(SERVICE) | {"spec": "stale"}, False)),
    ),
    "a changed dependency runs": case("9 play", (9, write(CONFIG_MAP))),
    "a dependency that goes and comes runs twice": case(
        "9 play, 20 play", (9, delete(CONFIG_MAP)), (20, write(CONFIG_MAP))
    ),
    "a missed deletion of a dependency is found": case(
        "20 play", (9, unseen(delete(CONFIG_MAP))), (20, lambda world: world.controller.index.doubt_dependencies())
    ),
    "a missed deletion of an object is found": case(
        "20 play",
        (9, unseen(delete(SERVICE))),
        (20, lambda world: world.controller.index.vanished(ObjectKey("Service", "shop", "web"))),
    ),
    "the garbage collector's work is not undone": case("", (9, unseen(delete(THING))), (10, delete(SERVICE))),
    "a resource that is being deleted is left alone": case(
        "", (9, write(THING, {"deletionTimestamp": "now"})), (10, delete(SERVICE))
    ),
    "a deleted resource is not retried": case("0.5 observe, 1 play", (2, delete(THING)), plays=[FAILED] * 9),
    "a resource of the same name is a new one": case("10 play", (9, unseen(delete(THING))), (10, write(THING))),
    "failures back off to five minutes": case(
        "0.5 observe, " + ", ".join(f"{second} play" for second in (1, 3, 7, 15, 31, 63, 127, 255, 511, 811, 1111)),
        plays=[FAILED] * 11,
    ),
    "an edit ends the backoff": case("0.5 observe, 1 play, 3 play, 4 play, 5 play", (4, edit), plays=[FAILED] * 4),
    "a refusal is not retried, but leaves the status to the observer": case(
        "0.5 observe", plays=[FAILED | {"retry": False}]
    ),
    "a run can ask for the next": case("30 play", plays=[{"run_after": 30}]),
    "a run can ask for the observer, and that for itself": case(
        "2 observe, 62 observe", plays=[{"observe_after": 2}], observations=[{"observe_after": 60}]
    ),
    "the observer can ask for a run": case(
        "5 observe, 5 play", plays=[{"observe_after": 5}], observations=[{"run_after": 0}]
    ),
    "but not within a second of the last": case(
        "0.2 observe, 1 play", plays=[{"observe_after": 0.2}], observations=[{"run_after": 0}]
    ),
    "a failed observer is retried": case("2 observe, 12 observe", plays=[{"observe_after": 2}], observations=[FAILED]),
    "changes of status are observed together": case(
        "9.5 observe", (9, write(SERVICE, status=1)), (9.2, write(SERVICE, status=2))
    ),
    "only matching objects are observed": case(
        "30.5 observe",
        (10, slice_changes(service="app")),
        (15, slice_changes(tier="front")),
        (20, slice_changes("blog", service="app", tier="front")),
        (30, slice_changes(service="app", tier="front", zone="a")),
        plays=[{"observes": SLICES}],
    ),
    "no labels match every object": case(
        "9.5 observe", (9, slice_changes()), plays=[{"observes": [SLICES[0] | {"labels": {}}]}]
    ),
    "a restart only observes": case("9.5 observe", (9, World.restart)),
    "a restart runs for a missed edit": case("10 play", (9, unseen(edit)), (10, World.restart)),
    "a restart with other logic runs": case("9 play", (9, lambda world: world.restart("newer"))),
    "other logic runs, also during a run": case(
        "5 play", (1, lambda world: world.controller.logic_changed("newer")), run_seconds=5
    ),
    "nothing runs without the lease": case(
        "20 play", (9, become(holds_lease=False)), (10, edit), (19.9, become(holds_lease=True))
    ),
    "a look is repeated until the API server answers": case(
        "20 play", (9, become(reachable=False)), (10, delete(SERVICE)), (17, become(reachable=True))
    ),
    "a handover runs nothing": case("9 hand over", (9, another_replica_joins), (10, edit)),
    "a handover waits for the run": case("5 hand over", (1, another_replica_joins), run_seconds=5),
}


@pytest.mark.parametrize("name", CASES)
def test_what_runs_and_when(name):
    assert simulate(CASES[name].events, **CASES[name].options).runs == CASES[name].expected


def test_a_fight_over_an_object_is_slowed_down_until_there_is_calm():
    fight = [(10 * number, write(SERVICE, spec="other")) for number in (*range(1, 46), 50)]
    seconds = [float(run.split()[0]) for run in simulate(fight).runs[1:]]
    delays = [run - edited for run, (edited, _) in zip(seconds, fight, strict=True)]
    expected = [0] * 20 + [0.25 * step for step in range(1, 21)] + [5] * 5 + [0]
    assert delays == pytest.approx(expected, abs=0.06)


def test_a_resource_at_rest_costs_no_request():
    assert simulate([(9, lambda world: world.requests.clear()), (10, write(SERVICE))]).requests == []
