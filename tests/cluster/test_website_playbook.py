"""The website playbook as a person runs it, with real nginx and cache pods and no operator."""

from providers.host import CHECKOUT

from tests.support.cluster import Cache, http


def test_the_example_is_served_and_a_new_theme_is_purged_for(kube, namespace, playbook, tmp_path):
    example = (CHECKOUT / "examples/website/bakery.yaml").read_text()
    example = example.replace("project-bakery", namespace).replace("replicas: 2", "replicas: 1")
    for color in ("teal", "firebrick"):
        (tmp_path / "bakery.yaml").write_text(example.replace("teal", color))
        playbook("shellac.varnish.website", variables={"manifest": tmp_path / "bakery.yaml"})
        [address] = Cache(kube, namespace, "bakery-cache").addresses()
        pages = [http("GET", f"http://{address}:8080/") for _ in range(2)]
        assert all(f"color: {color};" in page.text for page in pages)
        assert " " in (pages[1].headers.get("X-Varnish") or pages[1].headers["X-Vinyl"])
