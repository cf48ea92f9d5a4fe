"""Takes each resource of this shard through its next step: a handover, a run of its playbook, its observer, or none.

Each resource has one task at a time, which is what keeps two runs for it apart and holds a handover back until its
run has ended.
"""

import asyncio
import logging
import time

from ..kube.client import ApiError, Body, Client
from . import reporting
from .kinds import Kind
from .running.batches import Batches, WorkItem
from .running.runner import Entrypoint
from .schedule import NEVER
from .sharding.assignment import Sharding, shard_of
from .sharding.membership import Membership
from .watching.drift import Drift
from .watching.index import Index, Resource
from .watching.records import RunRecord, inputs_digest

log = logging.getLogger(__name__)

_LOOKS_AT_ONCE = 8


class Controller:
    def __init__(
        self,
        client: Client,
        kinds: list[Kind],
        membership: Membership,
        sharding: Sharding,
        batches: Batches,
        logic: str,
    ) -> None:
        """`logic` is a digest of all that a run's outcome depends on, besides the cluster."""
        self.index = Index(self._wake)
        self._client, self._membership, self._sharding, self._batches = client, membership, sharding, batches
        self._drift = Drift(client, kinds, self.index, membership, sharding)
        self._logic = logic
        self._looking = asyncio.Semaphore(_LOOKS_AT_ONCE)

    def members_changed(self) -> None:
        self._batches.withdraw_unwanted()
        for resource in self.index.resources.values():
            if not self._is_rightful(resource):
                self._wake(resource)

    def logic_changed(self, logic: str) -> None:
        self._logic = logic
        for resource in self.index.resources.values():
            self._wake(resource)

    def _wake(self, resource: Resource) -> None:
        resource.look_again = True
        if resource.task is None and self.index.resources.get(resource.key) is resource:
            resource.task = asyncio.create_task(self._attend(resource))

    async def _attend(self, resource: Resource) -> None:
        while resource.look_again and not resource.gone:
            resource.look_again = False
            try:
                await self._step(resource)
            except Exception as error:
                conflict = isinstance(error, ApiError) and error.status in (404, 409, 422)
                level = logging.DEBUG if conflict else logging.WARNING
                unforeseen = not isinstance(error, ApiError)
                log.log(level, "will look again: %s", error, extra=resource.log_fields, exc_info=unforeseen)
                resource.look_again = True
                await asyncio.sleep(0.2 if conflict else max(5, getattr(error, "retry_after", 0)))
        if resource.gone:
            try:
                await self._drift.collect_garbage(resource)
            except Exception as error:
                log.warning("cannot clean up in other namespaces: %r", error, extra=resource.log_fields)
        resource.task = None
        if resource.timer:
            resource.timer.cancel()
        due = min(resource.schedule.run_at, resource.schedule.observe_at)
        if resource.gone:
            self.index.forget(resource)
        elif resource.look_again:
            self._wake(resource)
        elif due != NEVER and self._is_ours(resource):
            delay = max(due - time.monotonic(), 0.01)
            resource.timer = asyncio.get_running_loop().call_later(delay, self._wake, resource)

    async def _step(self, resource: Resource) -> None:
        async with self._looking:
            while not self._membership.holds_lease:
                await asyncio.sleep(0.2)
            if not self._is_ours(resource):
                return
            if not self._is_rightful(resource):
                shard = self._sharding.rightful_shard(resource.key.kind, resource.body)
                resource.keep_newer(await self._sharding.relabel(resource.kind.type, resource.body, shard))
                return
            drifted = await self._drift.find(resource)
            if drifted and not await self._still_wants_objects(resource):
                return
        schedule, now = resource.schedule, time.monotonic()
        if inputs_digest(resource.body, self._logic) != resource.record.inputs:
            schedule.failures = schedule.repairs = 0
            await self._reconcile(resource, "the resource changed" if resource.record.inputs else "it is new")
        elif drifted:
            await asyncio.sleep(schedule.count_repair(now))
            await self._reconcile(resource, f"{drifted} changed")
        elif schedule.run_at <= now:
            await self._reconcile(resource, "the last run failed" if schedule.failures else "a run was due")
        elif schedule.observe_at <= now:
            await self._observe(resource)
        elif schedule.last_run > 0:
            await self._store_record(resource)

    async def _still_wants_objects(self, resource: Resource) -> bool:
        """The garbage collector's work can be seen before the deletion that caused it, and must not be undone."""
        asked_about = resource.body
        live = await self._client.find(resource.path)
        if live is None or live["metadata"]["uid"] != resource.uid:
            resource.gone = resource.body is asked_about
            return False
        resource.keep_newer(live)
        return self._is_ours(resource)

    async def _reconcile(self, resource: Resource, reason: str) -> None:
        schedule, logic = resource.schedule, self._logic

        def fetch() -> Body | None:
            nonlocal logic
            logic = self._logic
            return self._body_to_run(resource)

        item = WorkItem(Entrypoint(resource.kind.playbook), fetch, resource.alone, resource.key.namespace)
        # The playbook writes the status too, unless it fails.
        owes_status, schedule.observe_at = schedule.observe_at != NEVER, NEVER
        result = await self._batches.submit(item)
        resource.look_again = True
        if owes_status and (result is None or result.error):
            schedule.observe_soon(time.monotonic())
        if result is None or item.uid != resource.uid:
            return
        schedule.ran(result, time.monotonic())
        resource.alone = item.broke_run
        record = RunRecord.after(item.resource, logic, result, self._drift.owned_types, schedule.run_at == NEVER)
        self.index.set_record(resource, record)
        self.index.set_observes(resource, result.observes)
        reporting.log_run(resource, item, result, reason)
        if item.broke_run:
            await reporting.post_failure(self._client, resource, result.error)
        await self._store_record(resource)

    async def _observe(self, resource: Resource) -> None:
        resource.schedule.observe_at = NEVER
        observer = Entrypoint(resource.kind.observer, is_observer=True)
        result = await self._batches.submit(
            WorkItem(observer, lambda: self._body_to_run(resource), team=resource.key.namespace)
        )
        resource.look_again = True
        if result is None:
            resource.schedule.observe_soon(time.monotonic(), 0)
            return
        resource.schedule.observed(result, time.monotonic())
        if result.error:
            log.warning("cannot refresh the status: %s", result.error, extra=resource.log_fields)
        else:
            self.index.set_observes(resource, result.observes)

    async def _store_record(self, resource: Resource) -> None:
        if RunRecord.of(resource.body) != resource.record:
            await reporting.store_record(self._client, resource, self._membership.shard)

    def _is_ours(self, resource: Resource) -> bool:
        deleting = "deletionTimestamp" in resource.body["metadata"] and not resource.kind.run_while_deleting
        return not resource.gone and not deleting and shard_of(resource.body) == self._membership.shard

    def _is_rightful(self, resource: Resource) -> bool:
        return self._sharding.rightful_shard(resource.key.kind, resource.body) == self._membership.shard

    def _body_to_run(self, resource: Resource) -> Body | None:
        wanted = self._membership.holds_lease and self._is_ours(resource) and self._is_rightful(resource)
        return resource.body if wanted else None
