"""A user's way from a hit ratio under 10% to one over 90%, by the manual."""

import contextlib
import itertools
import json
import os
import subprocess
import threading

import pytest
import yaml
from _shellac.objects.monitoring.queries import HIT_RATIO, for_cache

from tests.support.cluster import cache_manifest, http
from tests.support.guides import Guide
from tests.support.playbooks import run_playbook
from tests.support.prometheus import documented_job, scraping
from tests.support.waiting import wait_until

# With this, the test also waits for the five minutes in which the ratio still has the traffic from before the change.
WHOLE_WINDOW = bool(os.environ.get("SHELLAC_WHOLE_WINDOW"))
pytestmark = pytest.mark.timeout(900)


class Visitors(contextlib.ExitStack):
    """A third have a cookie, a third a campaign's link, and a third get a Set-Cookie."""

    def __init__(self, url):
        super().__init__()
        self.count, self._url, self._stop = 0, url, threading.Event()
        thread = threading.Thread(target=self._visit)
        thread.start()
        self.callback(thread.join)
        self.callback(self._stop.set)

    def _visit(self):
        for number in itertools.takewhile(lambda _: not self._stop.wait(0.05), itertools.count()):
            for target, cookie in (
                (f"/a/{number % 3}", f"_ga={number}"),
                (f"/b?utm_source={number}", None),
                ("/c", None),
            ):
                http("GET", self._url + target, headers={"Host": "www.example.com", "Cookie": cookie})
                self.count += 1


def test_advice_takes_a_cache_from_under_10_to_over_90_percent(kube, origin, deploy, tmp_path):
    origin.set_page("/c", "counted", headers={"Set-Cookie": "visits=1"})
    spec = {
        "replicas": 3,
        "cluster": {"enabled": True},
        "backends": [origin.backend],
        "logging": {"accessLog": {"enabled": True}},
    }
    cache = deploy(spec)

    def status():
        command = ["kubectl", "shellac", "status", "-n", cache.namespace, "-o", "json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["caches"][0]

    stand_ins = {"-n shop": f"-n {cache.namespace}", "--duration 1m": "--duration 6s"}
    with (
        Guide("docs/how-to/raise-the-hit-ratio.md", tmp_path, stand_ins=stand_ins) as guide,
        scraping(kube, cache.namespace, [documented_job()], tmp_path) as prometheus,
    ):
        with Visitors(cache.traffic_url()):
            advice = guide.run("shellac advise")
            play = {
                "shellac.varnish.advice_info": {"namespace": cache.namespace, "duration": "2s"},
                "register": "advice",
            }
            check = {"ansible.builtin.assert": {"that": "advice.spec.rules | length == 2"}}
            (tmp_path / "play.yml").write_text(
                json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [play, check]}])
            )
            run_playbook(tmp_path / "play.yml")
        assert status()["hit_ratio"] < 0.1
        pasted, _, test = advice.partition("manifest:\n")[2].partition(
            "To check them, save this beside it and run `shellac test`:"
        )
        assert len(yaml.safe_load(pasted)["spec"]["rules"]) == 2
        spec |= yaml.safe_load(pasted.replace(" # ", " "))["spec"]  # The reader agrees with the third.
        (tmp_path / "site").mkdir()
        (tmp_path / "site/cache.json").write_text(json.dumps(cache_manifest("web", cache.namespace, spec)))
        (tmp_path / "site/cache.test.yaml").write_text(test.partition("--- end of step")[0])
        assert "2 passed, 0 failed" in subprocess.check_output(["shellac", "test", tmp_path / "site"], text=True)
        deploy(spec)

        def counted():
            """Requests, and those that reached the origin."""
            sums = ("sum(vinyl_requests_total)", 'sum(vinyl_requests_total{outcome=~"miss|pass|pipe"})')
            return [sum(int(each["value"][1]) for each in prometheus(query)) for query in sums]

        fetched = origin.fetches().total()
        wait_until(lambda: counted()[1] == fetched, "Prometheus to have the earlier requests")
        requests = counted()[0]
        with Visitors(cache.traffic_url()) as visitors:
            wait_until(lambda: visitors.count > 150, "visitors")
            if WHOLE_WINDOW:
                wait_until(lambda: status()["requests"].keys() == {"hit"}, "five minutes", 400, 10)
        fetches = origin.fetches().total() - fetched
        assert 1 - fetches / visitors.count > 0.9
        wait_until(lambda: counted() == [requests + visitors.count, fetched + fetches], "the origin's count")
        guide.run("shellac status")
        if WHOLE_WINDOW:
            (ratio,) = prometheus(for_cache(HIT_RATIO, "web", cache.namespace))
            figures = [status()["hit_ratio"], float(ratio["value"][1]), 1 - fetches / visitors.count]
            print("status, Prometheus and the origin:", figures)
            assert max(figures) - min(figures) < 0.005
        else:
            assert status()["hit_ratio"] == round(1 - (fetched + fetches) / (requests + visitors.count), 4)
    logs = "".join(
        kube.kubectl("logs", "-n", cache.namespace, f"web-{number}", "-c", "access-log").stdout for number in range(3)
    )
    outcomes = [line.split()[-2] for line in logs.splitlines() if line.split()[-1].isdecimal()]
    assert set(outcomes) == {"hit", "miss", "pass"}
