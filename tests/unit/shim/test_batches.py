"""Which resources share a run, and who is blamed when it stalls or fails. The clock and the runs are fakes.

A resource's name says what the playbook does with it.
"""

import asyncio
from types import SimpleNamespace

import pytest
from _shellac.contracts.run_result import RunResult
from shellac.shim.running import batches
from shellac.shim.running.batches import Batches, WorkItem
from shellac.shim.running.runner import Entrypoint

from tests.support.fake_time import run_in_fake_time


class FakeRun:
    def __init__(self, setup, entrypoint, resources):
        self.size, self.has_post_tasks = len(resources), setup.post_tasks
        self._names, self._begun, self._reported = [each["metadata"]["uid"] for each in resources], set(), set()
        setup.runs.append(" ".join(self._names))
        self.outcome = asyncio.ensure_future(self._play(setup.start_seconds))

    async def _play(self, start_seconds):
        try:
            await asyncio.sleep(start_seconds)
            if "refused" in self._names:
                return "a task before failed"
            if "busy" in self._names:  # Two threads, which are both slow.
                self._begun.update(self._names[:2])
                await asyncio.sleep(20)
            for name in self._names:
                self._begun.add(name)
                await asyncio.sleep(100 if name == "slow" else 1)
                if name == "crash":
                    return "it crashed"
                self._reported.add(name)
        except asyncio.CancelledError:
            return "it was ended"
        return "a task after failed" if "late" in self._names else ""

    def has_begun(self, uid):
        return uid in self._begun

    def has_result(self, uid):
        return uid in self._reported

    def result(self, uid):
        return RunResult.read([] if uid == "garbled" else {}) if self.has_result(uid) else None

    def end(self):
        self.outcome.cancel()

    def clean(self):
        pass


def simulate(monkeypatch, names, post_tasks=False, start_seconds=0, size=3):
    async def story():
        setup = SimpleNamespace(runs=[], post_tasks=post_tasks, start_seconds=start_seconds)
        queue = Batches(setup, 1, size, lambda: True)
        dispatching = asyncio.create_task(queue.dispatch_forever())
        items = [
            WorkItem(
                Entrypoint("any", name[:4] == "look"),
                lambda name=name: {"metadata": {"uid": name}},
                team=name.rpartition("/")[0],
            )
            for name in names.split()
        ]
        for item in items:
            item.queued = asyncio.get_running_loop().time()
        results = await asyncio.gather(*map(queue.submit, items))
        dispatching.cancel()
        errors = {item.uid: result.error for item, result in zip(items, results, strict=True) if result.error}
        return ", ".join(setup.runs), errors

    monkeypatch.setattr(batches, "BatchRun", FakeRun)
    return run_in_fake_time(story())


@pytest.mark.parametrize(
    ("names", "options", "runs", "errors"),
    [
        ("a b c d", {}, "a b c, d", {}),
        ("a b c", {"start_seconds": 20}, "a b c", {}),
        ("busy b c", {}, "busy b c", {}),
        ("look1 a", {}, "a, look1", {}),
        ("look1 look2 a b c", {"size": 1, "start_seconds": 9}, "a, look1, b, look2, c", {}),
        ("a slow b", {}, "a slow b, b, slow", {}),
        ("x/a y/a z/a", {}, "x/a y/a z/a", {}),
        ("x/a x/b x/c x/d y/a z/a", {}, "x/a x/b x/c, y/a z/a, x/d", {}),
        ("a crash b", {}, "a crash b, b, crash", {"crash": "it crashed"}),
        ("a crash", {}, "a crash", {"crash": "it crashed"}),
        ("a refused", {}, "a refused, a, refused", {"refused": "a task before failed"}),
        ("a late", {}, "a late", {}),
        ("a late", {"post_tasks": True}, "a late, a, late", {"late": "a task after failed"}),
        ("a slow b", {"post_tasks": True}, "a slow b, a b, slow", {}),
        (
            "a garbled",
            {},
            "a garbled",
            {"garbled": "the playbook's result cannot be read: expected a mapping, not list"},
        ),
    ],
)
def test_what_runs_together_and_who_is_blamed(monkeypatch, names, options, runs, errors):
    assert simulate(monkeypatch, names, **options) == (runs, errors)
