"""The commands and modules for a running cache, on one cache of two pods. The last tests change its shape."""

import concurrent.futures
import contextlib
import gzip
import io
import json
import re
import subprocess
import tarfile
import time
from dataclasses import dataclass

import pytest
from providers.host import CHECKOUT
from shellac.cli import main

from tests.support import faults
from tests.support.cluster import Cache, Origin, http
from tests.support.guides import Guide
from tests.support.kube import ApiError
from tests.support.manifests import change_cache, token_of
from tests.support.visitor import visitor
from tests.support.waiting import wait_until

SITE = "http://www.example.com"
PASSWORD = "correct-horse-battery"
BASE = {
    "replicas": 2,
    "cluster": {"enabled": True},
    "drain": {"delay": "2s"},
    "pod": {"env": [{"name": "PASSWORD", "value": PASSWORD}]},
    "backends": [{"name": "app", "serviceRef": {"name": "origin"}, "port": 8080}],
    "rules": [
        {"name": "admin", "match": {"pathPrefix": "/admin"}, "pass": True},
        {"match": {"pathPrefix": "/week"}, "ttl": "7d", "grace": "1h"},
        {"name": "video", "match": {"contentType": "video/"}, "pass": True},
        {"ignoreQueryParameters": ["utm_*"]},
    ],
}
RECEIVE = """
if (req.url == "/moved") { return (synth(301)); }
if (req.url == "/live") { return (pass); }
"""


def marking(version):
    return {"snippets": {"vclRecv": RECEIVE, "vclDeliver": f'set resp.http.Version = "{version}";'}}


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="module")
def origin(kube, module_namespace):
    return Origin(kube, module_namespace, replicas=2, shutdown_delay=0)


@pytest.fixture(scope="module")
def cache(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "web")
    change_cache(cache, BASE, vcl=marking(1))
    return cache


@pytest.fixture
def shellac(cache):
    def run(*arguments, status=0):
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
            done = Run(main([*map(str, arguments), "-n", cache.namespace]), out.getvalue(), err.getvalue())
        assert status is None or done.status == status, done
        return done

    return run


def on_each_pod(cache, path, **headers):
    headers = {"Host": "www.example.com", **headers}
    return [http("GET", f"http://{address}:8080{path}", headers=headers) for address in cache.addresses()]


def bodies(cache, path):
    return [response.text for response in on_each_pod(cache, path)]


def versions(cache):
    return [response.headers.get("Version") for response in on_each_pod(cache, "/")]


def exec_in(cache, pod, script):
    return cache.kube.kubectl("exec", "-n", cache.namespace, pod, "-c", "varnish", "--", "sh", "-c", script).stdout


def test_status_gives_each_pods_own_figures(cache, shellac):
    before = shellac("status", "-o", "json").json["caches"][0]["pods"][0]
    for _ in range(6):
        on_each_pod(cache, "/counted")
    (found,) = shellac("status", "-o", "json").json["caches"]
    assert (found["health"], found["managed_by"], found["problems"]) == ("healthy", "playbook", [])
    for pod in found["pods"]:
        assert (pod["vcl_hash"], pod["pending_invalidations"]) == (found["vcl_hash"], 0)
        assert {store["name"] for store in pod["storage"]} == {"main", "hot", "shellac_tagged", "Transient"}
        assert [(each["name"], each["ready"]) for each in pod["backends"]] == [("app", 2)]
    wait_until(lambda: shellac("status", "-o", "json").json["caches"][0]["pods"][0]["hits"] >= before["hits"] + 5)
    assert re.search(rf"web-1 +ready +{found['vcl_hash']} +[\d.]+% .* app 2/2 +0", shellac("status").out)
    assert shellac("status", "-c", "wev", status=3).err.endswith("has no cache wev; it has web\n")


@pytest.mark.parametrize(
    ("path", "page", "header", "words"),
    [
        ("/admin/users", {}, None, 'the rule "admin" (spec.rules[0]) passes'),
        ("/live", {}, None, "spec.vcl.snippets.vclRecv passes"),
        ("/mine", {}, "Cookie: cart=7", "has cookies (cart)"),
        ("/mine", {}, "Authorization: Basic eA==", "an Authorization header"),
        ("/login", {"headers": {"Set-Cookie": "session=s3cret"}}, None, "Set-Cookie (session)"),
        ("/private", {"headers": {"Cache-Control": "private"}}, None, "Cache-Control: private"),
        ("/film", {"headers": {"Content-Type": "video/mp4"}}, None, 'the rule "video" (spec.rules[2]) passes'),
        ("/broken", {"status": 500}, None, "the backend app answers with 500"),
    ],
)
def test_explain_names_what_keeps_a_page_out_of_the_cache(cache, origin, shellac, path, page, header, words):
    origin.set_page(path, "text", **page)
    sent = dict([header.split(": ")]) if header else {}
    before = origin.fetches()[path]
    on_each_pod(cache, path, **sent)
    assert origin.fetches()[path] == before + 2
    found = shellac("explain", SITE + path, *(["-H", header] if header else []), "-o", "json").json
    assert found["verdict"] == "uncacheable"
    assert words in found["summary"]
    assert origin.fetches()[path] == before + 2 + bool(page)  # a request that is passed is never sent


def test_explain_follows_a_page_from_absent_to_fresh_to_stale_and_changes_nothing(cache, origin, shellac):
    origin.set_page("/week", "old", headers={"xkey": "news sport"})
    url = f"{SITE}/week?utm_source=mail"
    assert "would store it for 7d: the rule spec.rules[1] sets ttl: 7d" in shellac("explain", url).out
    assert shellac("explain", url, "-o", "json", "--no-origin").json["verdict"] == "absent"
    assert origin.fetches()["/week"] == 1

    on_each_pod(cache, "/week")
    found = shellac("explain", url, "-o", "json").json
    assert (found["verdict"], found["stored_as"]) == ("fresh", "www.example.com/week")
    assert "It lives for 7d because the rule spec.rules[1] sets ttl: 7d." in found["reasons"]
    held = {pod["object"]["storage"]: pod for pod in found["pods"]}
    assert held["main"]["name"] == found["owner"] != held["hot"]["name"]
    assert (held["main"]["object"]["tags"], held["main"]["object"]["grace"]) == (["news", "sport"], 3600)

    origin.set_page("/week", "new", status=503)
    shellac("purge", "--soft", "--tag", "sport")
    for _ in range(2):
        said = shellac("explain", url).out
        assert "in grace for another" in said
        assert "The last soft purge of the tag sport reached web-" in said
        assert "That fetch fails: the backend app answers with 503" in said
    assert bodies(cache, "/week") == ["old", "old"]
    assert "answers with 301 itself" in shellac("explain", f"{SITE}/moved").out
    assert "write https://HOST/week" in shellac("explain", "/week", status=1).err


def test_purge_reaches_every_pod_in_each_form(cache, origin, shellac, tmp_path):
    (tmp_path / "changed urls.txt").write_bytes(f"{SITE}/a,b\r\n".encode("utf-16"))
    forms = [[f"{SITE}/a,b"], ["/a,b"], ["--tag", "t-1"], ["--ban", "req.url ~ ^/a,"], ["--all"]]
    forms += [["--prefix", f"{SITE}/a"], ["--all-queries", "/a,b?c"]]
    origin.set_page("/a,b", "0", headers={"xkey": "t-1"})
    for number, form in enumerate([*forms, ["--from", tmp_path / "changed urls.txt"]]):
        assert bodies(cache, "/a,b") == [str(number)] * 2
        origin.set_page("/a,b", str(number + 1), headers={"xkey": "t-1"})
        shellac("purge", *form, "--check")
        shellac("purge", "https://other.example.com/a,b")
        assert bodies(cache, "/a,b") == [str(number)] * 2
        pods = shellac("purge", *form, "-o", "json").json["pods"]
        assert [(pod["name"], pod["ok"]) for pod in pods] == [("web-0", True), ("web-1", True)]
        assert bodies(cache, "/a,b") == [str(number + 1)] * 2
    assert "Varnish refuses the ban" in shellac("purge", "--ban", "obj.nothing == 1", status=1).err
    assert "nothing to invalidate" in shellac("purge", status=1).err
    said = shellac("purge", "/a,b").out
    assert re.search(r"Removed [12] object", said) and "undo" not in said


def test_the_playbook_purges_a_prefix_and_all_queries(cache, origin, playbook):
    paths = ["/assets/a.css", "/find?q=1", "/finder"]
    for path in paths:
        origin.set_page(path, "old")
        on_each_pod(cache, path)
        origin.set_page(path, "new")
    variables = {"shellac_namespace": cache.namespace, "shellac_prefixes": "/assets/"}
    variables |= {"shellac_urls": "/find", "shellac_all_queries": True}
    done = playbook(CHECKOUT / "playbooks/invalidate.yml", variables=variables)
    assert "Invalidated 1 URL, 1 prefix on 2 of 2 pods" in done.output
    assert [bodies(cache, path) for path in paths] == [["new"] * 2, ["new"] * 2, ["old"] * 2]


def test_a_refused_purge_shows_in_the_status(cache, shellac):
    assert http("PURGE", f"http://{cache.addresses()[0]}:8090/", headers={"X-Pool": "blue"}).status_code == 400
    assert re.search(r"refused by web-\d: 1. The last: .* needs the profile magento", shellac("status").out)


def test_warm_follows_a_sitemap_index_at_the_rate_given(cache, origin, shellac):
    pages = [f"/warm/{number}" for number in range(10)]
    base = f"http://{origin.addresses()[0]}:8080"
    origin.set_page("/index.xml", f"<sitemapindex><sitemap><loc>{base}/pages.xml</loc></sitemap></sitemapindex>")
    origin.set_page(
        "/pages.xml", f"<urlset>{''.join(f'<url><loc>{SITE}{page}</loc></url>' for page in pages)}</urlset>"
    )
    origin.set_page("/gone", "", status=404)
    assert "Would warm 10 URLs" in shellac("warm", "--from", f"{base}/index.xml", "--check").out
    assert not origin.fetches()[pages[0]]

    started = time.monotonic()
    done = shellac("warm", "/gone", "--site", SITE, "--from", f"{base}/index.xml", "--rate", 4, "-o", "json", status=1)
    assert time.monotonic() - started >= 2.5
    assert re.search(r"\d+ of 11 URLs, 1 failed", done.err)
    assert (done.json["statuses"], done.json["failures"]) == (
        {"200": 10, "404": 1},
        [{"url": f"{SITE}/gone", "status": 404}],
    )
    warmed = origin.fetches()
    assert {warmed[page] for page in pages} == {2}  # for visitors who come through a proxy, and for those who do not
    assert all(bodies(cache, page) == [page] * 2 for page in pages)
    assert origin.fetches() == warmed


def test_a_backend_stays_out_through_a_deploy_and_comes_back(cache, origin, shellac):
    def served_by():
        responses = (each for number in range(12) for each in on_each_pod(cache, f"/admin/{number}"))
        return {response.headers.get("X-Origin-Pod", response.status_code) for response in responses}

    first, second = sorted(pod["metadata"]["name"] for pod in origin.pods())
    assert f"+app/{first}" in shellac("backend", "out", f"app/{first}", "--check").out
    assert served_by() == {first, second}
    assert "A deploy will not undo this" in shellac("backend", "out", f"app/{first}").out
    assert served_by() == {second}
    assert change_cache(cache, BASE, vcl=marking(1)).done == []
    assert not shellac("backend", "out", f"app/{first}", "-o", "json").json["changed"]
    assert f"Taken out: app/{first}" in shellac("status").out

    assert "gets a 503" in shellac("backend", "out", f"app/{second}", status=1).err
    assert "has no backend or endpoint ap; it has app, " in shellac("backend", "out", "ap", status=1).err
    shellac("backend", "out", f"app/{second}", "--force")
    assert served_by() == {503}
    assert (
        "Problem: web-0, web-1: the backend app has no usable endpoint: it was taken out"
        in shellac("status", status=1).out
    )
    assert shellac("backend", "in", "app", "-o", "json").json["taken_out"] == []
    wait_until(lambda: served_by() == {first, second}, "both to serve")


def test_maintenance_lasts_through_a_deploy_and_a_play_can_wrap_a_migration_in_it(cache, origin, shellac, playbook):
    on_each_pod(cache, "/before")
    assert "+on" in shellac("maintenance", "on", "--check").out
    assert {each.status_code for each in on_each_pod(cache, "/admin")} == {200}
    with Guide("docs/how-to/outages.md", stand_ins={"shop": cache.namespace}) as guide:
        assert "A deploy will not undo this" in guide.run()
    assert shellac("maintenance", "on", "-o", "json").json["changed"]
    assert change_cache(cache, BASE, vcl=marking(1)).done == []
    assert not shellac("maintenance", "on", "-o", "json").json["changed"]
    assert "Maintenance mode is on." in shellac("status").out
    assert [each.status_code for path in ("/before", "/admin") for each in on_each_pod(cache, path)] == [
        200,
        200,
        503,
        503,
    ]
    shellac("maintenance", "off")

    fetches = origin.fetches()["/migrating"]
    variables = {"shellac_namespace": cache.namespace, "shellac_state": "off", "site": cache.traffic_url()}
    playbook(CHECKOUT / "tests/cluster/maintenance.yml", variables=variables)
    assert origin.fetches()["/migrating"] == fetches
    assert bodies(cache, "/migrating") == ["/migrating"] * 2


def followers(cache, pod):
    """Without the varnishlog that the agent counts by."""
    return exec_in(cache, pod, "cat /proc/[0-9]*/comm || true").count("varnishlog") - 1


def test_varnishlog_follows_every_pod_hides_secrets_and_leaves_nothing_running(cache, shellac):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        following = pool.submit(
            shellac, "varnishlog", "-q", 'ReqURL ~ "^/seen"', "-k", 6, "--duration", 90, "-o", "json"
        )
        wait_until(
            lambda: (
                on_each_pod(cache, "/unseen") and on_each_pod(cache, "/seen", Cookie="id=s3cret") and following.done()
            )
        )
    logs = [json.loads(line)["log"] for line in following.result().out.splitlines()]
    assert len(logs) == 6
    assert all("Cookie: id=***" in log and "s3cret" not in log and "/unseen" not in log for log in logs)
    for pod in ("web-0", "web-1"):
        wait_until(lambda pod=pod: followers(cache, pod) == 0)

    on_each_pod(cache, "/hop")
    shellac("explain", f"{SITE}/hop", "--no-origin")
    recent = shellac("varnishlog", "--recent", "--show-credentials", "-q", 'ReqURL eq "/hop"').out
    assert sorted(re.findall(r"ReqStart +\S+ \d+ (\w+)", recent)) == ["http", "http", "peer", "peer"]
    assert {line.partition(" ")[0] for line in recent.splitlines()} == {"web-0", "web-1", ""}
    assert set(re.findall(r"shellac-hop: (.*)", recent)) == {"***"}
    assert "Query expression error" in shellac("varnishlog", "-q", "NoSuchTag", status=1).err


def test_rollback_restores_the_earlier_vcl_and_keeps_the_cache(cache, origin, shellac):
    assert "has no earlier VCL" in shellac("rollback", status=1).err
    change_cache(cache, BASE, vcl=marking(2))
    on_each_pod(cache, "/kept")
    active, earlier = shellac("rollback", "--list", "-o", "json").json["history"]
    assert active["changed"] == ["spec.vcl.snippets.vclDeliver"]
    assert '+    set resp.http.Version = "1";' in shellac("rollback", "--check").out
    assert versions(cache) == ["2", "2"]
    assert "The next deploy will undo this" in shellac("rollback").out
    assert versions(cache) == ["1", "1"]
    assert (bodies(cache, "/kept"), origin.fetches()["/kept"]) == (["/kept"] * 2, 1)
    assert not shellac("rollback", "--to", earlier["hash"][:6], "-o", "json").json["changed"]
    assert "xyz names no VCL" in shellac("rollback", "--to", "xyz", status=1).err
    # The pods already run this VCL, so only the record of the spec is new.
    assert change_cache(cache, BASE, vcl=marking(1)).done == ["changed ConfigMap web-state"]
    assert change_cache(cache, BASE, vcl=marking(1)).done == []


def test_the_modules_the_playbooks_and_the_inventory(cache, origin, playbook, tmp_path):
    (tmp_path / "test.shellac.yml").write_text(f"plugin: shellac.varnish.caches\nnamespaces: [{cache.namespace}]\n")
    (tmp_path / "sitemap.xml.gz").write_bytes(
        gzip.compress(f"<urlset><url><loc>{SITE}/b</loc></url></urlset>".encode())
    )
    origin.set_page("/x,y", "old")
    on_each_pod(cache, "/x,y")
    origin.set_page("/x,y", "new")
    variables = {"shellac_namespace": cache.namespace, "shellac_urls": "/x,y", "shellac_sources": "sitemap.xml.gz"}
    variables |= {"shellac_site": SITE, "shellac_dest": tmp_path, "shellac_backend": "app", "shellac_state": "in"}
    variables |= {"shellac_query": 'ReqURL eq "/b"', "shellac_recent": True, "shellac_records": "ReqURL"}
    arguments = [CHECKOUT / "tests/cluster/on_call.yml", "--diff", "-i", "test.shellac.yml"]
    done = playbook(*arguments, variables=variables, cwd=tmp_path)
    assert "Invalidated 2 URLs on 2 of 2 pods" in done.output
    assert '+    set resp.http.Version = "2";' in done.output
    assert (bodies(cache, "/x,y"), versions(cache)) == (["new"] * 2, ["1"] * 2)
    assert len(list(tmp_path.glob("shellac-*.tar.gz"))) == 1


def test_a_missing_permission_is_one_line(cache, shellac, tmp_path):
    kube, namespace = cache.kube, cache.namespace
    as_default = ["--kubeconfig", kube.kubeconfig_as("default", namespace)]

    def refusal(command):
        said = shellac(command, *as_default, status=3).err
        assert said.count("\n") == 1
        return said

    assert 'cannot list resource "statefulsets"' in refusal("status")
    reads = ["--verb=get,list", "--resource=statefulsets,pods,configmaps,secrets"]
    kube.kubectl("-n", namespace, "create", "role", "reader", *reads)
    kube.kubectl(
        "-n", namespace, "create", "rolebinding", "reader", "--role=reader", f"--serviceaccount={namespace}:default"
    )
    wait_until(lambda: "no permission to get and create pods/portforward" in refusal("status"))
    assert "no permission to get and create pods/exec" in refusal("varnishlog")
    missing = shellac("bundle", tmp_path, *as_default, "-o", "json").json["missing"]
    assert any(line.startswith("web-0/agent.log: ") and "forbidden" in line for line in missing)


def test_the_pipelines_role_can_purge_and_do_nothing_else(cache, shellac, playbook):
    kube, namespace = cache.kube, cache.namespace
    role = Guide("docs/how-to/invalidate-from-a-pipeline.md").yaml_block("kind: Role")
    kube.kubectl("-n", namespace, "apply", "-f", "-", input=role)
    kube.kubectl("-n", namespace, "create", "serviceaccount", "pipeline")
    binding = ["--role=purge-web", f"--serviceaccount={namespace}:pipeline"]
    kube.kubectl("-n", namespace, "create", "rolebinding", "pipeline", *binding)
    kubeconfig = kube.kubeconfig_as("pipeline", namespace)
    as_pipeline = ["--kubeconfig", kubeconfig]

    def may(verb, resource, *options):
        question = ["kubectl", *as_pipeline, "-n", namespace, "auth", "can-i", verb, resource, *options]
        return subprocess.run(question, capture_output=True, check=False).returncode == 0

    wait_until(lambda: may("get", "secret/web-pipeline-access"))
    assert not may("get", "secret/web-token") and not may("list", "pods") and not may("list", "statefulsets")
    assert not may("create", "pod/web-0", "--subresource=portforward")
    assert not may("create", "service/web-invalidation:invalidation", "--subresource=proxy")
    assert "Invalidated 1 URL on 2 of 2 pods" in shellac("purge", "/", *as_pipeline).out
    assert "Varnish refuses" in shellac("purge", "--ban", "obj.nothing == 1", *as_pipeline, status=1).err
    assert "forbidden" in shellac("purge", "--cache", "other", "/", *as_pipeline, status=3).err
    variables = {"shellac_namespace": namespace, "shellac_urls": "/"}
    done = playbook("shellac.varnish.invalidate", variables=variables, env={"K8S_AUTH_KUBECONFIG": str(kubeconfig)})
    assert "Invalidated 1 URL on 2 of 2 pods" in done.output


def test_a_role_with_the_caches_token_purges_through_a_port_forward(cache, shellac):
    kube, namespace = cache.kube, cache.namespace
    rules = [
        {"apiGroups": ["apps", ""], "resources": ["statefulsets", "pods"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["pods/portforward"], "verbs": ["get", "create"]},
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["web-token"], "verbs": ["get"]},
    ]
    header = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "forwarder"}}
    kube.apply(header | {"rules": rules}, namespace)
    kube.kubectl("-n", namespace, "create", "serviceaccount", "forwarder")
    binding = ["--role=forwarder", f"--serviceaccount={namespace}:forwarder"]
    kube.kubectl("-n", namespace, "create", "rolebinding", "forwarder", *binding)
    wait_until(lambda: shellac("purge", "/", "--kubeconfig", kube.kubeconfig_as("forwarder", namespace)))


def test_restart_replaces_one_pod_at_a_time_and_drops_no_request(cache, shellac):
    def identities():
        return {pod["metadata"]["uid"] for pod in cache.pods()}

    before, ready_counts = identities(), set()
    assert "Would restart web-1, web-0" in shellac("restart", "--check").out
    assert "has no pod web-7" in shellac("restart", "web-7", status=1).err
    assert identities() == before
    with visitor(cache.traffic_url()), concurrent.futures.ThreadPoolExecutor() as pool:
        restarting = pool.submit(shellac, "restart", "-o", "json")
        wait_until(lambda: ready_counts.add(len(cache.pods())) or restarting.done(), timeout=240, interval=0.25)
    assert restarting.result().json["restarted"] == ["web-1", "web-0"]
    assert ready_counts == {1, 2}
    assert len(identities() - before) == 2


def test_a_disruption_budget_holds_a_restart_and_any_second_eviction(cache, shellac):
    def budget(**given):
        change_cache(cache, BASE, vcl=marking(1), podDisruptionBudget=given)

    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        cache.kube.request("POST", cache.kube.path("Pod", name, cache.namespace) + "/eviction", eviction)

    def allowed():
        return cache.kube.get("PodDisruptionBudget", "web", cache.namespace)["status"]["disruptionsAllowed"]

    budget(minAvailable=2)
    wait_until(lambda: allowed() == 0)
    assert "a PodDisruptionBudget does not allow" in shellac("restart", "--timeout", "1s", status=1).out
    assert len(cache.pods()) == 2
    budget()
    wait_until(allowed)
    evict("web-1")
    with pytest.raises(ApiError, match="429"):
        evict("web-0")
    budget()


def test_varnishlog_follows_a_pod_that_the_restart_playbook_replaces(cache, shellac, playbook):
    command = ["shellac", "varnishlog", "-n", cache.namespace, "-q", 'ReqURL eq "/admin/new"', "-k", "1"]
    variables = {"shellac_namespace": cache.namespace, "shellac_pods": ["web-1"]}
    with subprocess.Popen([*command, "--duration", "200"], stdout=subprocess.PIPE, text=True) as following:
        wait_until(lambda: followers(cache, "web-1") == 1)
        before, child = (pod := cache.pods()[1])["metadata"]["uid"], faults.varnish_child(pod)
        # varnishlog complains of a crash and goes on, so the complaint is not why it ends with its pod.
        faults.kill(pod, "child")
        wait_until(lambda: faults.varnish_child(pod) != child, "a new child", ignore=(StopIteration, OSError))
        assert "Restarted web-1 of" in playbook("shellac.varnish.restart", variables=variables).output
        assert cache.pods()[1]["metadata"]["uid"] != before
        wait_until(
            lambda: http("GET", f"http://{cache.addresses()[1]}:8080/admin/new") and following.poll() is not None
        )
        assert following.stdout.read().startswith("web-1 ")


def test_the_rollback_playbook(cache, playbook):
    change_cache(cache, BASE, vcl=marking(2))
    assert playbook("shellac.varnish.rollback", variables={"shellac_namespace": cache.namespace}).changed == 1
    assert versions(cache) == ["1", "1"]


def test_purge_and_explain_say_when_a_pod_is_cut_off(cache, origin, shellac):
    first, second = cache.pods()
    with faults.cut_off(second, [first]), faults.without_api(cache.kube, second):
        pods = shellac("purge", "/", "-o", "json").json["pods"]
        assert [(each["ok"], "did not answer" in each["note"]) for each in pods] == [(True, False), (True, True)]
        assert "these pods pass all requests: web-1" in shellac("explain", f"{SITE}/", "--no-origin").out
    wait_until(lambda: shellac("status"))


def test_a_vcl_from_a_config_map_is_bundled_without_secrets_diagnosed_and_rolled_back(cache, origin, shellac, tmp_path):
    def write(version):
        text = (
            f'vcl 4.1;\nbackend site {{ .host = "{origin.addresses()[0]}"; .port = "8080"; }}\n'
            'sub vcl_recv { set req.http.Key = "<< secrets.vault.api >>"; }\n'
            f"sub vcl_deliver {{ set resp.http.Version = {version}; }}\n"
        )
        cache.kube.apply(header | {"kind": "ConfigMap", "data": {"main.vcl": text}}, cache.namespace)

    header = {"apiVersion": "v1", "metadata": {"name": "own"}}
    cache.kube.apply(header | {"kind": "Secret", "stringData": {"api": "key-from-a-secret"}}, cache.namespace)
    write('"4"')
    own = {"configMap": {"name": "own", "entrypoint": "main.vcl"}, "values": [{"name": "vault", "secret": "own"}]}
    change_cache(cache, BASE, vcl=own)
    assert versions(cache) == ["4", "4"]
    shellac("warm", f"{SITE}/no-ring")
    assert origin.fetches()["/no-ring"] == 2

    with tarfile.open(shellac("bundle", tmp_path, "-o", "json").json["path"]) as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read().decode() for each in archive}
    assert "missing.txt" not in files, files["missing.txt"]
    assert 'req.http.Key = "***"' in files["web-1/active.vcl"]
    assert "name: PASSWORD" in files["objects.yaml"]
    assert "thread_pool_max" in files["web-0/param.show.txt"]
    assert "is active" in files["web-0/agent.log"]
    assert "Pod web-0" in files["events.yaml"]
    assert json.loads(files["status.json"])["health"] == "healthy"
    assert not [
        name
        for name, text in files.items()
        for secret in (PASSWORD, "key-from-a-secret", token_of(cache))
        if secret in text
    ]

    write("oops")
    wait_until(
        lambda: (
            "web-0, web-1: the VCL does not load: spec.vcl.configMap[main.vcl]: line 4"
            in shellac("status", status=1).out
        )
    )
    shellac("rollback")
    assert '"4"' in cache.kube.get("ConfigMap", "own", cache.namespace)["data"]["main.vcl"]
    shellac("status")
