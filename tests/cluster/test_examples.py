"""The tutorial and the numbered examples work as written."""

import os
import re
import subprocess

import yaml
from providers.host import CHECKOUT

from tests.support.cluster import Cache, Origin, http
from tests.support.manifests import counters_of

END_OF_STEP = "--- end of step ---"


def test_the_tutorial(namespace):
    steps = re.findall(
        r"```sh\n(.*?)```\n(?:\n```output\n(.*?)```)?", (CHECKOUT / "docs/tutorial.md").read_text(), re.S
    )
    script = "".join(f"{commands}echo '{END_OF_STEP}'\n" for commands, _ in steps)
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=CHECKOUT,
        env=os.environ | {"NAMESPACE": namespace},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert sum(bool(expected) for _, expected in steps) >= 6
    for (commands, expected), output in zip(steps, done.stdout.split(END_OF_STEP)[:-1], strict=True):
        for line in expected.splitlines():
            assert line in output, commands


def test_the_numbered_examples(kube, namespace, playbook, tmp_path):
    """They share a namespace here, so each gets a name of its own."""
    site, caches = Origin(kube, namespace, "site"), {}
    for path in sorted(CHECKOUT.glob("examples/[0-9]*/cache.yaml")):
        name, document = path.parent.name.partition("-")[2], yaml.safe_load(path.read_text())
        document["metadata"]["name"] = name
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(document))
        caches[name] = Cache(kube, namespace, name)
    playbook("shellac.varnish.deploy", variables={"manifest": tmp_path, "shellac_namespace": namespace})

    for name, cache in caches.items():
        assert [http("GET", f"{cache.traffic_url()}/{name}").text for _ in range(6)] == [f"/{name}"] * 6
        assert site.fetches()[f"/{name}"] == 1
    assert [len(caches[name].pods()) for name in ("minimal", "sharded", "production")] == [1, 3, 2]

    url = caches["rules-and-snippets"].traffic_url()
    for number in range(2):
        answer = http("GET", f"{url}/offer?utm_source={number}", headers={"Cookie": f"_ga_x={number}"})
        http("GET", f"{url}/admin")
    assert (site.fetches()["/offer"], site.fetches()["/admin"]) == (1, 2)
    assert answer.headers["X-Served-By"] == "rules-and-snippets-0"

    http("GET", caches["disk-storage"].traffic_url() + "/downloads/a")
    assert counters_of(caches["disk-storage"])["SMF.disk.g_bytes"]
