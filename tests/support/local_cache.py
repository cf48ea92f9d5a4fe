"""Cache pods that are varnishd alone, each on a loopback address of its own: no API server and no agent.

What the agent and the VCL say to each other stands here, so that tests/vcl speaks of behaviour alone.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from _shellac.contracts import ports
from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.invalidation.keys import url_key
from _shellac.objects import varnishd_args
from _shellac.spec.config import build_config
from _shellac.spec.parameters import COMMON_FLAGS, OWN_PARAMETERS
from _shellac.spec.resource import check
from _shellac.vcl import PodState, render_vcl, supports_invalidation
from _shellac.vcl.pools import build_pools
from shellac.agent.explain import held

from .cluster import cache_manifest
from .sites import Origin
from .waiting import wait_until
from .wire import send

_SMALL = {"thread_pool_min": "20", "vsl_space": "8M"}
_numbers, _paths = itertools.count(), itertools.count()


def loopback_address():
    """Test processes that run side by side get different ones."""
    worker, number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]), next(_numbers)
    return f"127.{1 + os.getpid() % 250}.{worker % 32 * 8 + number // 250 % 8}.{1 + number % 250}"


def fresh(prefix="/page"):
    """A path that nobody has asked for."""
    return f"{prefix}/{next(_paths)}"


def local_origin(name="site", endpoints=1):
    origin = Origin(name)
    for _ in range(endpoints):
        origin.serve(loopback_address())
    return origin


class LocalPod:
    def __init__(self, name):
        self.name, self.address = name, loopback_address()
        self.folder = Path(tempfile.mkdtemp(prefix="vcl-"))
        self.process = None

    def start(self, spec):
        listeners = {"http": ports.TRAFFIC, "peer": ports.PEER, "control": ports.CONTROL, "relay": ports.RELAY}
        options = [("-a", f"{name}={self.address}:{port},HTTP") for name, port in listeners.items()]
        if spec["proxyProtocol"]["enabled"]:
            options.append(("-a", f"proxy={self.address}:{spec['proxyProtocol']['port']},PROXY"))
        options += [("-p", flag) for flag in (*COMMON_FLAGS, *map("=".join, OWN_PARAMETERS.items()))]
        options.append(("-p", f"vcl_path={self.folder}"))
        command = ["varnishd", "-F", "-j", "none", "-f", "", "-n", self.folder / "work", "-i", self.name]
        options += [("-T", f"{self.address}:{ports.ADMIN}"), ("-S", "none")]
        self._run([*command, *itertools.chain(*options), *varnishd_args(spec)], ports.ADMIN)

    def start_bare(self, vcl, *arguments):
        """varnishd as it comes."""
        (self.folder / "bare.vcl").write_text(vcl)
        options = ["-j", "none", "-n", self.folder / "work", "-a", f"{self.address}:{ports.TRAFFIC}"]
        options += ["-T", f"{self.address}:{ports.ADMIN}", "-S", "none"]
        self._run(["varnishd", "-F", "-f", self.folder / "bare.vcl", *options, *arguments], ports.TRAFFIC)

    def _run(self, command, port):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

        def listens():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return socket.create_connection((self.address, port))

        wait_until(listens, "varnishd", 120, 0.01, ignore=(OSError,)).close()

    def admin(self, *words):
        command = ["varnishadm", "-T", f"{self.address}:{ports.ADMIN}", "-t", "60", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def load(self, config, topology):
        name = f"shellac_{next(_numbers)}"
        own_ports = SimpleNamespace(**vars(ports) | {"LOOPBACK": self.address})
        state = PodState(vcl_name=name, hop_keys=("secret",), ports=own_ports)
        (self.folder / "cache.vcl").write_text(render_vcl(config, topology, state).text)
        self.admin("vcl.load", name, "cache.vcl")
        self.admin("vcl.use", name)
        if "running" not in self.admin("status"):
            self.admin("start")
        if supports_invalidation(config["spec"]):
            self.instruct("apply", {"shellac-stamp": "#1", "shellac-stable": "#1"})
            for _ in range(2):  # The second renewal settles the stamp.
                self.instruct("lease", {"shellac-state": "test", "shellac-until": f"{time.time() + 86400:.0f}"})

    def instruct(self, action, headers, target="/"):
        answer = send(self.address, ports.CONTROL, "HEAD", target, {"shellac-do": action, **headers})
        assert answer.status == 200
        return answer.headers

    def get(self, target, headers=None, method="GET", **options):
        return send(self.address, ports.TRAFFIC, method, target, headers, **options)

    def answers(self, path):
        """The statuses that it has given for a path, to other pods too."""
        command = ["varnishncsa", "-n", self.folder / "work", "-d", "-F", "%s", "-q", f'ReqURL eq "{path}"']
        return list(map(int, subprocess.check_output(command).split()))

    def close(self):
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class LocalCache:
    """`with LocalCache(spec, origin, pods=2) as cache`. With no `backends`, each origin is one, the first as `app`."""

    def __init__(self, spec, *origins, pods=1, logins=None):
        self.logins = logins or {}
        self.origins, self.pods = origins, [LocalPod(f"web-{index}") for index in range(pods)]
        try:
            for pod in self.pods:
                pod.start(self.checked(spec).spec)
            self.update(spec)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.pods:
            pod.close()

    def checked(self, spec):
        backends = [self.origins[0].backend(), *(origin.backend(origin.name) for origin in self.origins[1:])]
        spec = {"backends": backends, **spec, "varnishParameters": _SMALL | spec.get("varnishParameters", {})}
        checked = check(cache_manifest("web", "shop", spec))
        assert not checked.problems, [str(problem) for problem in checked.problems]
        return checked

    def update(self, spec, pods=None):
        """Loads the spec's VCL on these pods, or on all. Parameters and storage stay as they were at the start."""
        self.config = build_config(self.checked(spec))
        for pod in pods or self.pods:
            pod.load(self.config, self._topology(pod))

    def _topology(self, pod):
        groups = []
        for backend in self.config["spec"]["backends"]:
            origin = next(each for each in self.origins if each.name == backend["serviceRef"]["name"])
            endpoints = tuple(Endpoint(name, each.address, origin.port) for name, each in origin.servers.items())
            groups.append(BackendGroup(backend["name"], backend["name"], endpoints))
        peers = tuple(Endpoint(each.name, each.address, ports.TRAFFIC) for each in self.pods)
        return Topology(pod.name, "", peers, tuple(groups), logins=self.logins)

    def get(self, target, headers=None, **options):
        return self.pods[0].get(target, headers, **options)

    def bodies(self, target, headers=None):
        """What the pods answer, as a set."""
        return {pod.get(target, headers).text for pod in self.pods}

    def purge(self, target, host="www.example.com"):
        for pod in self.pods:
            pod.instruct("apply", {"shellac-hard-0": url_key(host, target)})

    def held(self, target, headers=None):
        """The seconds of lifetime and of grace that the page has left on the first pod, or None."""
        answer = self.pods[0].instruct("explain", headers or {}, target)
        outcome, *details = answer["shellac-answer"].split(" ")
        if outcome != "hit":
            return None
        stored = held([*details, ""], answer["shellac-stored"])
        return stored["ttl"], stored["grace"]

    def owner(self, target, headers=None):
        name = self.pods[0].instruct("explain", headers or {}, target)["shellac-owner"]
        ring = build_pools(self.config["spec"], self._topology(self.pods[0]))[-1]
        identity = next(server.identity for server in ring.servers if server.name == name)
        return next(pod for pod in self.pods if pod.name == identity)

    def non_owner(self, target, headers=None):
        owner = self.owner(target, headers)
        return next(pod for pod in self.pods if pod is not owner)
