"""What the steps of one pass over one cache share. Each group of fields is filled by the step that it names."""

import functools
from dataclasses import dataclass, field

from ...contracts.config import Config
from ...contracts.errors import InputError, Problem
from ...contracts.reasons import Hold
from ...objects import PodSettings
from ...objects.publication import Publication
from ...spec.resource import Checked
from ..agents import Agents
from ..applier import Applier, Key, key_of
from ..connection import Body
from ..pods import Pod
from ..state import State, own_key
from ..turns import Turns
from .config_maps import ConfigMaps
from .images import Images
from .publishing import Trial
from .targets import Target


@dataclass
class Deployment:
    target: Target
    applier: Applier
    images: Images
    only_try: bool = False  # stop once a pod has compiled the VCL
    only_continue: bool = False  # refuse a spec that no earlier pass has accepted
    turns: Turns | None = None  # the operator's
    depends_on: dict[Key, Body | None] = field(default_factory=dict)  # what was read but is not owned
    owned: list[Key] = field(default_factory=list)
    hold: Hold | None = None
    rolls_out: bool = False  # the hold is on the config alone
    waiting: Hold | None = None  # why the pods are not upgraded yet
    trial: Trial | None = None

    # read
    state: State = field(init=False)
    found: list[Body] = field(init=False)  # the cache's objects, as this pass began
    recorded: list[Key] = field(init=False)  # those, and what the pass before says that it made
    published: Publication = field(init=False)
    config_maps: ConfigMaps = field(init=False)
    pods: list[Pod] = field(init=False)
    # plan_memory
    memory: Body = field(init=False)
    # render
    config: Config = field(init=False)
    consenting: list[Body] = field(init=False)  # the metadata of the Services in other namespaces that may be used
    settings: PodSettings = field(init=False)
    trial_access: list[Body] = field(init=False)  # what agents need to run the published configs and the new one
    objects: list[Body] = field(init=False)  # those that depend on the spec alone
    # try_vcl
    to_publish: Publication = field(init=False)
    # apply
    keep: list[Key] = field(init=False)

    @property
    def cache(self) -> Checked:
        return self.target.cache

    @property
    def stateful_set(self) -> Body:
        """As it is wanted."""
        return next(body for body in self.objects if body["kind"] == "StatefulSet")

    def wanted_image(self, container: str) -> str:
        containers = self.stateful_set["spec"]["template"]["spec"]["containers"]
        return next(str(each["image"]) for each in containers if each["name"] == container)

    @property
    def is_asked_anew(self) -> bool:
        """Whether a person has just started this run."""
        return not (self.applier.owner or self.target.accepted)

    @property
    def has_agents(self) -> bool:
        return any(pod.has_agent for pod in self.pods)

    @functools.cached_property
    def agents(self) -> Agents:
        return Agents(self.applier.api, self.cache.namespace, self.read_own("Secret", "-token"))

    def read_own(self, kind: str, suffix: str = "") -> Body | None:
        return self.applier.read(own_key(self.cache, kind, suffix))

    def save_state(self, keys: list[Key]) -> None:
        """An object is recorded before it is made, so that one in another namespace is found if this run dies."""
        self.state.objects = [list(key) for key in sorted(set(keys))]
        self.owned = [key_of(self.applier.apply(self.state.config_map(self.cache))), *self.state.keys]

    def invalid(self, path: str, cause: str) -> InputError:
        return InputError([self.cache.in_own_terms(Problem(path, cause))])
