"""The admission webhooks. They call the function that a kind's registration names, and run no playbook.

The mutating hook refuses too, because it runs before the CRD's own checks and has the better words. An update that
leaves the spec alone is always let through: labels and finalizers must stay editable on a resource that got in while
the webhook was down.
"""

import base64
import json
import pkgutil
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from ...kube.client import Body
from .. import metrics
from ..kinds import Kind

_MAX_REQUEST_BYTES = 8 * 2**20


def application(kinds: list[Kind]) -> web.Application:
    reviewers = {kind.type.kind: pkgutil.resolve_name(kind.admission) for kind in kinds if kind.admission}

    async def admit(http: web.Request) -> web.Response:
        hook = http.match_info["hook"]
        try:
            request = (await http.json())["request"]
            response: Body = {"uid": request["uid"], "allowed": True}
            reviewer, document = reviewers[request["kind"]["kind"]], dict(request["object"])
            unchanged = request.get("oldObject") and request["oldObject"].get("spec") == document.get("spec")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise web.HTTPBadRequest(text="expected an AdmissionReview of a registered kind\n") from None
        if not unchanged:
            problems, warnings, defaulted = reviewer(document)
            if problems:
                response |= {"allowed": False, "status": {"code": 400, "message": "\n".join(problems)}}
            elif hook == "validate":
                response["warnings"] = warnings
            elif patch := list(_changes(document, defaulted, "")):
                response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        metrics.ADMISSIONS.labels(hook, "allowed" if response["allowed"] else "refused").inc()
        return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.router.add_post("/{hook:mutate|validate}", admit)
    return app


def _changes(given: Body, defaulted: Body, pointer: str) -> Iterator[dict[str, Any]]:
    for name in given | defaulted:
        at = f"{pointer}/{name.replace('~', '~0').replace('/', '~1')}"
        if name not in defaulted:
            yield {"op": "remove", "path": at}
        elif isinstance(defaulted[name], dict) and isinstance(given.get(name), dict):
            yield from _changes(given[name], defaulted[name], at)
        elif name not in given or given[name] != defaulted[name]:
            yield {"op": "add", "path": at, "value": defaulted[name]}
