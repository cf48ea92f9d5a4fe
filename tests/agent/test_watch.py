import asyncio
import shutil

from _shellac.spec.crds import crd
from shellac.agent.kube import client
from shellac.agent.settings import Settings
from shellac.agent.tasks import until

from tests.support.cluster import cache_manifest


def test_a_watch_that_has_expired_lists_again(kube, namespace, tmp_path, monkeypatch):
    shutil.copy(kube.ca_file, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(kube.token)
    monkeypatch.setattr(client, "SERVICE_ACCOUNT", tmp_path)
    kube.apply(crd("VinylCache"))  # the server has no history of a new kind, so an early version has expired
    spec = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}]}
    kube.apply(cache_manifest("kept", namespace, spec))

    async def follow():
        api = client.Client(Settings("web", namespace, "web-0", "", kube.server))
        watch = client.Watch(api, kube.path("VinylCache", None, namespace), "", lambda: None)
        watch._version, watch.items = "1", {"deleted-meanwhile": {}}
        assert await until(lambda: watch.listed, 30)
        kube.apply(cache_manifest("later", namespace, spec))
        assert await until(lambda: watch.items.keys() == {"kept", "later"}, 30)
        watch.stop()
        await api.close()

    asyncio.run(follow())
