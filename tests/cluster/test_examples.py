"""The numbered examples work as written."""

import yaml
from providers.host import CHECKOUT

from tests.support.cluster import Cache, Origin, http
from tests.support.manifests import counters_of


def test_the_numbered_examples(kube, namespace, playbook, tmp_path):
    """They share a namespace here, so each gets a name of its own."""
    site, caches = Origin(kube, namespace, "site"), {}
    for path in sorted(CHECKOUT.glob("examples/0[1-6]*/cache.yaml")):  # test_staging.py has the seventh.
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
