"""The client that the agent and the shim share, against a real API server and a proxy that answers in its place."""

import asyncio
import contextlib
import json
import shutil
import ssl

import pytest
import requests
from shellac.agent import tasks
from shellac.agent.kube import watch as watching
from shellac.agent.settings import Settings
from shellac.agent.tasks import until
from shellac.kube.client import ApiError, Client

from tests.support.api_proxy import ApiProxy
from tests.support.operator import installation, is_settled, zero_pod_cache
from tests.support.waiting import wait_until

JSON = "application/json"
ODD_ANSWERS = [
    (503, b""),
    (502, b"<h1>Bad Gateway</h1>"),
    (500, b"\xff\xfe\x00"),
    (429, b"null", JSON),
    (404, b""),
    (403, b'{"message": "blocked"}', JSON),
    (401, b"[]", JSON),
    (302, b""),
    (204, b""),
    (200, b"<h1>Sign in</h1>"),
    (200, b"", JSON),
    (200, b"null\n", JSON),
    (200, b"{}\n", JSON),
    (200, b'{"metadata": {}, "items": []}\n', JSON),
    (200, b'{"type": "ADDED", "object": {"meta', JSON),
    (200, b'{"type": "ADDED", "object": {"metadata": {"resourceVersion": "1"}}}\n', JSON),
    (200, b'{"type": "ERROR", "object": "no"}\n', JSON),
]


@pytest.fixture(scope="module")
def proxy(kube, tmp_path_factory):
    with ApiProxy(kube, tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture
def token_file(kube, proxy, tmp_path, monkeypatch):
    shutil.copy(proxy.ca_file, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(kube.token)
    monkeypatch.setattr(watching, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(watching, "_LASTING_SECONDS", 0)
    monkeypatch.setattr(tasks, "_RESTART_SECONDS", 0)
    monkeypatch.setattr(tasks, "_failed_at", {})
    return tmp_path / "token"


@pytest.fixture
def watched(kube, proxy, namespace, token_file):
    """An agent's watch of the namespace's Secrets, of which there is one."""
    add_secret(kube, namespace, "kept")

    @contextlib.asynccontextmanager
    async def start(on_change=lambda: None):
        client = watching.connect(Settings("web", namespace, "web-0", "", proxy.server))
        watch = watching.Watch(client, kube.path("Secret", None, namespace), "", on_change)
        try:
            assert await until(lambda: watch.listed, 30)
            yield watch
        finally:
            watch.stop()
            await client.close()

    return start


def add_secret(kube, namespace, name):
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}, namespace)


def client_of(server, ca_file, token):
    context = ssl.create_default_context(cafile=ca_file)
    return Client(server, context, lambda: [("Authorization", f"Bearer {token}")], "tests")


def test_only_the_api_server_can_say_that_an_object_is_absent(kube, proxy, namespace):
    path = kube.path("Secret", "absent", namespace)

    async def ask():
        client = client_of(proxy.server, proxy.ca_file, kube.token)
        assert await client.find(path) is None
        assert await client.find("/apis/absent.example.com/v1/things/absent") is None
        for answer in ODD_ANSWERS:
            with proxy.answering(*answer), pytest.raises(ApiError) as caught:
                await client.find(path)
            assert caught.value.status == 0, answer
        await client.close()

    asyncio.run(ask())


@pytest.mark.parametrize("only_watches", [False, True])
def test_a_watch_keeps_its_objects_through_odd_answers_and_goes_on(kube, proxy, namespace, watched, only_watches):
    async def follow(number, answer):
        async with watched() as watch:
            before = set(watch.items)
            with proxy.answering(*answer, only_watches=only_watches):
                assert await until(lambda: proxy.answered >= 2, 30), answer
                assert watch.items.keys() == before
                assert only_watches or watch.lasting_error["status"] == 0
            add_secret(kube, namespace, f"after-{number}")
            assert await until(lambda: f"after-{number}" in watch.items and not watch.error, 30), answer

    for number, answer in enumerate(ODD_ANSWERS[:: 1 if only_watches else 4]):
        asyncio.run(follow(number, answer))
    assert tasks.recent_failures() == []


def test_a_watch_that_has_expired_lists_again_and_is_no_error(kube, proxy, namespace, watched):
    expired = json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410}}).encode() + b"\n"

    async def follow():
        async with watched() as watch:
            with proxy.answering(200, expired, JSON, only_watches=True):
                assert await until(lambda: proxy.answered, 30)
                kube.delete("Secret", "kept", namespace)
                assert await until(lambda: not watch.items, 30)
                assert watch.error is None

    asyncio.run(follow())


def test_a_watch_obeys_retry_after_and_then_resumes_with_no_list(kube, proxy, namespace, watched):
    async def follow():
        async with watched() as watch:
            assert await until(lambda: "watch" in proxy.requests[-1][2], 30)
            # A watch that breaks is listed again, so the pause has to meet the request after that list.
            with proxy.answering(429, only_watches=True, retry_after=2):
                assert await until(lambda: proxy.answered, 30)
                refused = len(proxy.requests) - 1
            add_secret(kube, namespace, "meanwhile")
            assert await until(lambda: "meanwhile" in watch.items and not watch.error, 30)
            (first, *_), (second, _, query) = proxy.requests[refused:]
            assert second - first >= 2 and "watch" in query

    asyncio.run(follow())


def test_a_watch_whose_listener_raises_starts_again_and_is_reported(kube, namespace, watched):
    faults = [KeyError("a secret")]

    def on_change():
        if faults:
            raise faults.pop()

    async def follow():
        async with watched(on_change) as watch:
            add_secret(kube, namespace, "later")
            assert await until(lambda: "later" in watch.items, 30)

    asyncio.run(follow())
    assert tasks.recent_failures() == ["Watch._follow: KeyError"]


def test_a_token_of_a_deleted_service_account_is_explained_until_it_is_renewed(
    kube, proxy, namespace, watched, token_file
):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}
    kube.apply(account, namespace)
    outdated = kube.service_account_token("web", namespace)
    kube.delete("ServiceAccount", "web", namespace)
    kube.apply(account, namespace)

    async def follow():
        async with watched() as watch:
            with proxy.answering(503):
                token_file.write_text(outdated)
                assert await until(lambda: watch.error, 30)
            assert await until(lambda: watch.error.status == 401, 30)
            assert "ServiceAccount was deleted" in watch.lasting_error["message"]
            token_file.write_text(kube.token)
            assert await until(lambda: watch.lasting_error is None, 30)

    asyncio.run(follow())


def test_the_chain_and_the_host_name_are_checked(kube, proxy):
    async def ask(server, ca_file):
        client = client_of(server, ca_file, kube.token)
        try:
            await client.find("/api/v1/namespaces/default")
        finally:
            await client.close()

    for server, ca_file in ((proxy.server, kube.ca_file), (f"https://localhost:{proxy.port}", proxy.ca_file)):
        with pytest.raises(ApiError, match="certificate verify failed"):
            asyncio.run(ask(server, ca_file))


def test_the_operator_outlasts_a_proxy_that_answers_for_the_api_server(kube, proxy, namespace):
    with installation(kube, namespace, leaseDuration=3, kinds={"varnishcluster": False}) as operator:
        operator.kubeconfig = proxy.kubeconfig(kube.service_account_token(f"{namespace}-operator", namespace))
        replica = operator.start()

        def is_ready():
            return requests.get(f"http://127.0.0.1:{replica.port}/ready", timeout=30).ok

        kube.apply(zero_pod_cache("before"), namespace)
        wait_until(lambda: is_settled(kube.get("VinylCache", "before", namespace)))
        for answer in ((503, b""), (404, b""), (401, b""), (200, b"<h1>Sign in</h1>")):
            with proxy.answering(*answer):
                wait_until(lambda: proxy.answered > 30 and not is_ready())
        kube.apply(zero_pod_cache("after"), namespace)
        kube.delete("Service", "before-traffic", namespace)
        wait_until(lambda: is_settled(kube.get("VinylCache", "after", namespace)))
        wait_until(lambda: kube.get("Service", "before-traffic", namespace))
        assert replica.process.poll() is None
        wait_until(is_ready)
