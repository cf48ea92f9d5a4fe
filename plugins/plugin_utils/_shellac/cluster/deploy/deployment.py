"""One pass over one cache: read, check, try the VCL, apply, prune. It never waits for a pod.

Nothing is written before the API server has agreed to the parts that pass through from the spec, and nothing that
runs is changed before an agent has compiled the VCL. While a VCL is refused or on its canary, the cache stays as it
was; the operator still repairs drift and scales.
"""

from __future__ import annotations

import base64
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ... import objects
from ...contracts import errors, names
from ...objects import monitoring, publication
from ...spec import config, resource
from .. import status
from ..agents import Agents, Pod, list_pods
from ..applier import Applier, Key, annotation, key_of, title
from ..connection import Body
from ..state import State, belongs_to, check_may_change, own_key
from . import rollout
from .config_maps import ConfigMaps
from .delivery import Delivery
from .stateful_sets import apply_stateful_set

_PASSED_THROUGH = ("StatefulSet", "Service", "NetworkPolicy", "Ingress", "HTTPRoute", "HorizontalPodAutoscaler")


@dataclass(frozen=True)
class Images:
    agent: str = ""  # for every cache whose spec names none
    first_agent: str = ""  # for a new cache only, so that an upgrade of Shellac restarts no pod
    varnish: str = ""


@dataclass
class Deployment:
    cache: resource.Checked
    applier: Applier
    images: Images
    given: dict[str, Body] = field(default_factory=dict)  # the manifest's ConfigMaps, by name
    warnings: list[str] = field(default_factory=list)
    depends_on: dict[Key, Body | None] = field(default_factory=dict)  # what was read but is not owned
    owned: list[Key] = field(default_factory=list)
    refusal: Body | None = None

    def run(self) -> status.Hold | None:
        """Raises InputError for a spec that cannot be carried out, and ClusterError for trouble that may pass."""
        cache, applier = self.cache, self.applier
        state_key = own_key(cache, "ConfigMap", "-state")
        state = State.read(applier.read(state_key))
        self.owned = [state_key, *state.keys]
        published = publication.Publication.read(applier.read(own_key(cache, "ConfigMap", "-vcl")))
        config_maps = ConfigMaps(cache, applier, self.given, self.depends_on)
        config_maps.read()
        wanted, new_values = config.build_config(cache, config_maps.contents), config_maps.unwritten_values
        consenting = self._consenting_services([*published.configs, wanted])
        agent_image = self._agent_image(state)
        fixed = objects.fixed_objects(cache, objects.Settings(agent_image, self.images.varnish))
        trial_access = objects.access_objects(cache, [wanted, *published.configs], consenting)

        for key in [state_key, own_key(cache, "ConfigMap", "-vcl"), *map(key_of, trial_access + fixed)]:
            if live := applier.read(key):
                check_may_change(live, cache, applier.owner)
        fixed = [body for body in fixed if self._is_accepted(body)]
        stateful_set = next(body for body in fixed if body["kind"] == "StatefulSet")
        known, pods = state.keys, list_pods(applier.api, cache.namespace, cache.name)

        if running := any(pod.has_agent for pod in pods):
            self._record(state, known + list(map(key_of, trial_access)))
            for body in trial_access:
                applier.apply(body)
        # In check mode the agents have not been given access to what the new config reads.
        blind = applier.check_mode and any((change.after or {}).get("kind") == "Role" for change in applier.changes)
        agents = Agents(applier.api, cache.namespace, applier.read(own_key(cache, "Secret", "-token")))
        delivery = Delivery(cache, wanted, stateful_set, [] if blind else pods, agents, applier, state, new_values)
        decided, hold = delivery.decide(published)
        self.refusal = delivery.refusal

        needed = [wanted, *decided.configs] if hold and hold.reason == "Canary" else decided.configs
        bodies = [*objects.access_objects(cache, needed, consenting), objects.vcl_config_map(cache, decided)]
        keep = list(map(key_of, bodies))
        if hold:
            keep += [key for key in known if key[1] not in ("Role", "RoleBinding")]
            bodies += [body for body in fixed if applier.owner and self._only_repairs(body, known)]
        else:
            state.agent_image = state.agent_image if "image" in cache.spec["agent"] else agent_image
            keep += map(key_of, fixed)
            bodies += (self._for_rollout(body, stateful_set, pods) for body in fixed)
        self._record(state, state.keys + keep)
        if not hold:
            config_maps.write()
        for body in bodies:
            if body is stateful_set:
                hold = apply_stateful_set(applier, cache, body, pods, self.warnings) or hold
            else:
                applier.apply(self._with_token(body) if body["kind"] == "Secret" else body)
        self._prune(state, keep)
        is_new = published.wanted_hash != wanted["hash"] or (new_values and not hold)
        if running and decided.active == wanted and is_new and not applier.check_mode:
            delivery.push()
        return hold

    def _consenting_services(self, configs: list[Body]) -> list[Body]:
        consenting = []
        for namespace, name in objects.access.foreign_services(configs):
            key = "v1", "Service", namespace, name
            try:
                service = self.depends_on.setdefault(key, self.applier.read(key))
            except errors.ClusterError as error:
                if error.status != 403 or not self.applier.owner:  # an operator may be kept to some namespaces
                    raise
                service = None
            if service and names.consents(service, self.cache.namespace):
                consenting.append(service["metadata"])
            else:  # the same words whether or not it exists: the author may have no right to know
                self.warnings.append(
                    f"the Service {namespace}/{name} gets no traffic until its annotation "
                    f"{names.CONSENT_ANNOTATION} lists {self.cache.namespace}"
                )
        return consenting

    def _agent_image(self, state: State) -> str:
        given = self.cache.spec["agent"].get("image") or self.images.agent
        if not (image := given or state.agent_image or self.images.first_agent):
            cause = "is not set, and there is no default: build the image with `make image`, and give its name here"
            raise self._invalid("spec.agent.image", f"{cause}, in shellac_agent_image or in SHELLAC_IMAGE")
        return str(image)

    def _is_accepted(self, body: Body) -> bool:
        """Ask the API server about an object that holds the user's own words. False: the cluster has no such kind."""
        live, optional = self.applier.read(key_of(body)), body["apiVersion"] == monitoring.PROMETHEUS_API
        if (body["kind"] not in _PASSED_THROUGH and not optional) or self.applier.is_unchanged(body):
            return True
        trial = body
        if body["kind"] == "StatefulSet" and live:  # as a new one, since some changes take more than an apply
            trial = body | {"metadata": body["metadata"] | {"name": f"{self.cache.name}--0"}}
        try:
            self.applier.api.apply(trial, dry_run=True)
        except errors.ClusterError as error:
            if error.status == 404 and "namespaces" not in str(error).split():
                if not optional:
                    raise errors.ClusterError(f"the cluster has no kind {body['kind']}; install its CRD") from None
                self.warnings.append(f"the cluster has no kind {body['kind']}, so none is created")
                return False
            if error.status in (400, 422) or "typed patch object" in str(error):
                raise self._invalid("spec", f"the API server refuses {title(body)}: {error}") from None
            raise
        return True

    def _only_repairs(self, body: Body, known: list[Key]) -> bool:
        key = key_of(body)
        return self.applier.is_unchanged(body) or (key in known and not self.applier.read(key))

    def _for_rollout(self, body: Body, stateful_set: Body, found: Sequence[Pod]) -> Body:
        if body["kind"] != "HorizontalPodAutoscaler":
            return body
        step = rollout.next_step(self.cache.spec, stateful_set, None, found, time.time())
        return body | {"spec": body["spec"] | {"minReplicas": rollout.fewest_pods(self.cache.spec, step)}}

    def _with_token(self, secret: Body) -> Body:
        live, revision = self.applier.read(key_of(secret)), objects.TOKEN_REVISION_ANNOTATION
        token = ((live or {}).get("data") or {}).get("token")
        if not token or annotation(live, revision) not in (None, annotation(secret, revision)):
            token = base64.b64encode(secrets.token_urlsafe(32).encode()).decode()
        return secret | {"data": {"token": token}}

    def _record(self, state: State, keys: list[Key]) -> None:
        """An object is recorded before it is made, so that no run that dies can leave one behind."""
        state.objects = [list(key) for key in sorted(set(keys))]
        self.owned = [key_of(self.applier.apply(state.config_map(self.cache))), *state.keys]

    def _prune(self, state: State, keep: list[Key]) -> None:
        for key in set(state.keys) - set(keep):
            if (live := self.applier.read(key)) and belongs_to(live, self.cache):
                self.applier.delete(live)
        self._record(state, keep)

    def _invalid(self, path: str, cause: str) -> errors.InputError:
        return errors.InputError([self.cache.in_own_terms(errors.Problem(path, cause))])
