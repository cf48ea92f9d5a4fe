"""A deploy by the operator. Each target's document is a live custom resource. Nothing waits, and each is reported."""

import contextlib
from dataclasses import dataclass

from ...contracts.errors import ClusterError
from ...contracts.reasons import FAILURES, Reason
from ..applier import Applier, key_of
from ..connection import Body, Cluster
from ..holdings import find_objects, owner_of
from ..observer import observe_status, observed_slices, write_status
from ..operator_run import OperatorRun
from ..turns import Turns
from .images import Images
from .steps import run_pass
from .targets import Target

_VALUES_RETRY_SECONDS = 60


class _DeletedError(Exception):
    """The custom resource has gone since the operator queued it."""


@dataclass
class Reconciliation:
    api: Cluster
    images: Images
    run: OperatorRun

    def apply(self, target: Target) -> None:
        custom = target.document.data
        self.run.begin(custom)
        try:
            result = self._reconcile(target)
        except _DeletedError:
            result = {}
        except Exception as error:  # whatever it is, it is this resource's alone
            target.failure = str(error) if isinstance(error, ClusterError) else repr(error)
            result = {"error": target.failure}
        self.run.report(custom, changed=bool(target.changes), **result)

    def _new_applier(self, target: Target) -> Applier:
        """Each pass starts from a resource that still exists, or it would undo `delete --cascade=orphan`."""
        custom = target.document.data
        metadata = (self.api.get(*key_of(custom)) or {}).get("metadata", {})
        if metadata.get("uid") != custom["metadata"]["uid"] or "deletionTimestamp" in metadata:
            raise _DeletedError
        return Applier(self.api, custom, self.run.labels, self.run.check_fence, whose=owner_of(target.cache, custom))

    def _reconcile(self, target: Target) -> Body:
        deployment = run_pass(target, self.images, lambda: self._new_applier(target), turns=Turns(self.api, self.run))
        cache, applier, reason = target.cache, deployment.applier, target.hold.reason if target.hold else None
        target.observed = observed = observe_status(applier, cache, target.hold, deployment.waiting)
        write_status(applier, target.document.data, observed.status, target.warnings)
        if target.hold and reason in FAILURES:
            target.failure = target.hold.message
        owned = []
        with contextlib.suppress(ClusterError):
            # A resource that is paused or invalid still has its objects, and those elsewhere must go with it.
            keys = deployment.owned or map(key_of, find_objects(applier, cache))
            owned = [body for key in keys if (body := applier.read(key))]
        # A template that was refused may work once its values change, and only the agents watch those.
        awaits_values = reason == Reason.VCL_REFUSED and cache.spec["vcl"]["values"]
        return {
            "error": target.failure,
            "retry": reason == Reason.APPLY_FAILED,
            "objects": owned,
            "depends_on": [self.run.dependency(*key[1:], found) for key, found in deployment.depends_on.items()],
            "observes": observed_slices(cache) if observed.seen.pods or cache.spec.get("replicas") else [],
            "run_after": _VALUES_RETRY_SECONDS if awaits_values else observed.run_after,
            "observe_after": observed.observe_after,
        }
