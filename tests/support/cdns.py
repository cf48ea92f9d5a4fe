"""Mocks of Cloudflare's and Fastly's purge APIs. Each request is checked against the vendor's own SDK."""

import json
import re
import typing
from urllib.parse import urlsplit

import httpx
import pydantic
from cloudflare import Cloudflare
from cloudflare.types.cache.cache_purge_params import CachePurgeParams
from fastly.api.purge_api import PurgeApi
from fastly.model.purge_keys import PurgeKeys

from .sites import Page

ZONE, SERVICE, TOKEN = "023e105f4ecef8ad9ca31a8372d0c353", "SU1Z0isxPaozGVKXdv0eY", "token-of-the-cdn"
HOSTS = ("api.cloudflare.com", "api.fastly.com")
_MOST = {"files": 100, "tags": 100, "hosts": 100, "prefixes": 30}


def _as_the_sdk_sends(fields):
    sent = []

    def record(request):
        sent.append(request)
        return httpx.Response(200, json={"success": True, "errors": [], "messages": [], "result": {"id": ZONE}})

    client = Cloudflare(api_token=TOKEN, http_client=httpx.Client(transport=httpx.MockTransport(record)))
    client.cache.purge(zone_id=ZONE, **fields)
    return sent[0]


class Cdns:
    """A function for `Origin.pages`. `purged` has (vendor, what, item)."""

    def __init__(self):
        self.purged, self.faults = [], []

    def __call__(self, seen):
        try:
            self.purged += getattr(self, f"_{seen.headers['Host'].split('.')[1]}")(seen)
        except Exception as error:
            self.faults.append(f"{seen.path}: {error!r}")
            return Page('{"success": false}', status=400)
        return Page('{"success": true}')

    def items(self, vendor, what):
        return {item for *kind, item in self.purged if kind == [vendor, what]}

    def _cloudflare(self, seen):
        ((field, items),) = (body := json.loads(seen.body)).items()
        assert any(field in each.__annotations__ for each in typing.get_args(CachePurgeParams))
        wanted = _as_the_sdk_sends(body)
        assert (seen.method, seen.path, body) == (wanted.method, wanted.url.path, json.loads(wanted.content))
        assert all(seen.headers[name] == wanted.headers[name] for name in ("Host", "Authorization", "Content-Type"))
        if items is True:
            return [("cloudflare", field, True)]
        assert 0 < len(pydantic.TypeAdapter(list[str]).validate_python(items, strict=True)) <= _MOST[field]
        assert all(bool(urlsplit(each).scheme in ("http", "https")) == (field == "files") for each in items)
        assert field != "tags" or all(re.fullmatch(r"[!-+\--~]{1,1024}", each) for each in items)
        return [("cloudflare", field, each) for each in items]

    def _fastly(self, seen):
        api = PurgeApi()
        assert seen.headers["Fastly-Key"] == TOKEN

        def asks(endpoint, **parts):
            settings = endpoint.settings
            return (seen.method, seen.path) == (settings["http_method"], settings["endpoint_path"].format(**parts))

        if asks(api.bulk_purge_tag_endpoint, service_id=SERVICE):
            keys = PurgeKeys(**json.loads(seen.body)).surrogate_keys
            assert 0 < len(keys) <= 256 and all(re.fullmatch(r"[!-~]{1,1024}", each) for each in keys)
            return [("fastly", "keys", each) for each in keys]
        if asks(api.purge_all_endpoint, service_id=SERVICE):
            return [("fastly", "all", True)]
        url = seen.path.removeprefix("/purge/")
        assert asks(api.purge_single_url_endpoint, cached_url=url)
        return [("fastly", "url", url)]
