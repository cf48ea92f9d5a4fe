"""The steps that write a cache's objects, and delete those that its spec no longer calls for."""

import base64
import secrets
import time

from ... import objects
from ...contracts.reasons import Reason
from ..applier import annotation, key_of
from ..connection import Body
from ..state import own_key
from . import images, ordering, rollout
from .deployment import Deployment
from .stateful_sets import apply_stateful_set


def apply(deployment: Deployment) -> None:
    cache, state, hold = deployment.cache, deployment.state, deployment.hold
    configs = deployment.to_publish.configs
    if hold and hold.reason == Reason.CANARY:
        configs = [deployment.config, *configs]
    bodies = objects.access_objects(cache, configs, deployment.consenting)
    bodies.append(objects.vcl_config_map(cache, deployment.to_publish))
    deployment.keep = list(map(key_of, bodies))
    if not hold or hold.reason == Reason.CANARY:
        ordering.accept(deployment)
    if hold:
        deployment.keep += [key for key in deployment.recorded if key[1] not in ("Role", "RoleBinding")]
    if hold and not deployment.rolls_out:
        bodies += [body for body in deployment.objects if deployment.applier.owner and _only_repairs(deployment, body)]
    else:
        images.remember(cache, deployment.images, deployment.settings, state)
        state.spec, state.config_hash = deployment.target.written, deployment.config["hash"]
        state.memory = deployment.memory
        deployment.keep += map(key_of, deployment.objects)
        bodies += (_for_rollout(deployment, body) for body in deployment.objects)
    deployment.save_state(deployment.recorded + deployment.keep)
    if not hold or hold.reason == Reason.CANARY:
        deployment.target.accepted = state.accepted
    if not hold:
        deployment.config_maps.write()
    for body in bodies:
        if body["kind"] == "StatefulSet":
            warn = deployment.target.warn
            deployment.hold = apply_stateful_set(deployment.applier, cache, body, deployment.pods, warn) or hold
        else:
            deployment.applier.apply(_with_token(deployment, body) if body["kind"] == "Secret" else body)


def prune(deployment: Deployment) -> None:
    had = {*map(key_of, deployment.found), *map(key_of, deployment.trial_access)}
    for key in had - {*deployment.keep, own_key(deployment.cache, "ConfigMap", "-state")}:
        if live := deployment.applier.read(key):
            deployment.applier.delete(live)
    deployment.save_state(deployment.keep)


def _only_repairs(deployment: Deployment, body: Body) -> bool:
    key = key_of(body)
    return deployment.applier.is_unchanged(body) or (key in deployment.recorded and not deployment.applier.read(key))


def _for_rollout(deployment: Deployment, body: Body) -> Body:
    if body["kind"] != "HorizontalPodAutoscaler":
        return body
    step = rollout.next_step(deployment.cache.spec, deployment.stateful_set, None, deployment.pods, time.time())
    return body | {"spec": body["spec"] | {"minReplicas": rollout.fewest_pods(deployment.cache.spec, step)}}


def _with_token(deployment: Deployment, secret: Body) -> Body:
    live, revision = deployment.applier.read(key_of(secret)), objects.TOKEN_REVISION_ANNOTATION
    token = ((live or {}).get("data") or {}).get("token")
    if not token or annotation(live, revision) not in (None, annotation(secret, revision)):
        token = base64.b64encode(secrets.token_urlsafe(32).encode()).decode()
    return secret | {"data": {"token": token}}
