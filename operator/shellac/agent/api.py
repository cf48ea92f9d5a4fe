"""The agent's HTTP API. Probes and metrics are open; everything under /v1 needs the cache's token."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from _shellac.contracts.names import PIPELINE_HEADER
from _shellac.invalidation.bans import by_bans
from _shellac.invalidation.keys import BACKEND
from _shellac.invalidation.model import Invalidation, Refusal, safe_url, tag_keys, wire_text
from _shellac.invalidation.request import Sites, split_url
from _shellac.invalidation.url_patterns import prefix_bans
from _shellac.vcl import VCLError
from _shellac.vcl.pools import is_generated
from aiohttp import web

from .agent import Agent
from .config.configs import checked_config
from .config.switchboard import Loaded
from .explain import explain
from .invalidation.http import MAX_TARGET_BYTES
from .status import counters, describe, describe_backends
from .tasks import spawn, until
from .telemetry.metrics import CONTENT_TYPE
from .varnish.admin import CommandFailed, VarnishUnreachable
from .warming.visits import scheme_headers, visit_all

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_LARGEST_BODY = 4 << 20
_MOST_URLS = 1000
_MOST_BANS = 100
_LONGEST_WATCH, _LONGEST_POLL = 10, 1  # seconds
_HEADER = re.compile(r"((?!shellac-|content-length|transfer-encoding|connection)[\w-]+):([^\x00-\x1f\x7f]*)", re.I)


class Api:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard, _refusals], client_max_size=_LARGEST_BODY)
        application.add_routes(
            [
                web.get("/healthz", self._healthz),
                web.get("/ready", self._ready),
                web.get("/metrics", self._metrics),
                web.get("/v1/status", self._status),
                web.get("/v1/vcl", self._vcl),
                web.post("/v1/masked", self._masked),
                web.get("/v1/publication", self._publication),
                web.put("/v1/config", self._push),
                web.delete("/v1/config", self._withdraw),
                web.post("/v1/invalidate", self._invalidate),
                web.post("/v1/forwarded", self._forwarded),
                web.get("/v1/explain", self._explain),
                web.get("/v1/fetches", self._fetches),
                web.post("/v1/warm", self._warm),
            ]
        )
        return application

    def pipeline_application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard_pipeline, _refusals], client_max_size=_LARGEST_BODY)
        application.add_routes(
            [web.post("/v1/invalidate", self._invalidate), web.post("/v1/forwarded", self._forwarded)]
        )
        return application

    def metrics_application(self) -> web.Application:
        application = web.Application()
        application.add_routes([web.get("/metrics", self._metrics)])
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        is_open = request.path in ("/healthz", "/ready", "/metrics")
        if not is_open and not (scheme.lower() == "bearer" and self._agent.tokens.accepts(token.strip())):
            reply = {"error": "send the cache's token as `Authorization: Bearer TOKEN`"}
            return web.json_response(reply, status=401, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    @web.middleware
    async def _guard_pipeline(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._agent.tokens.pipeline.accepts(request.headers.get(PIPELINE_HEADER, "")):
            return web.json_response({"error": f"send the pipeline's token as `{PIPELINE_HEADER}`"}, status=403)
        return await handler(request)

    async def _healthz(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _ready(self, _: web.Request) -> web.Response:
        return web.Response(text="ready\n") if self._agent.ready else web.Response(text="not ready\n", status=503)

    async def _metrics(self, _: web.Request) -> web.Response:
        outcomes, active = self._agent.outcomes, self._agent.switchboard.active
        stats = await outcomes.read()
        probed = {backend["name"] for backend in active.choice.spec["backends"] if "probe" in backend} if active else ()
        body = self._agent.metrics.render(stats, active.name if active else "", describe(self._agent), probed)
        body += self._agent.metrics.render_traffic(outcomes.counts, outcomes.recent)
        if end := await self._agent.haproxy.certificate_end():
            body += self._agent.metrics.render_certificate(end)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    async def _status(self, request: web.Request) -> web.Response:
        status = describe(self._agent)
        return web.json_response({**status, **await counters(self._agent)} if _flag(request, "counters") else status)

    async def _vcl(self, _: web.Request) -> web.Response:
        rendered = self._active().rendered
        return web.Response(text=await asyncio.to_thread(rendered.masked, rendered.text))

    async def _masked(self, request: web.Request) -> web.Response:
        return web.Response(
            text=await asyncio.to_thread(self._active().rendered.masked, str((await _body(request)).get("text")))
        )

    async def _publication(self, _: web.Request) -> web.Response:
        return web.json_response(self._agent.configs.publication())

    async def _push(self, request: web.Request) -> web.Response:
        config = checked_config(await _body(request))
        try:
            loaded = await self._agent.loader.push(
                config, hold=_seconds(request, "hold", 60), dry_run=_flag(request, "dryRun")
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise VCLError("config.spec", 0, f"it is not as the roles write it: {error!r}") from None
        return web.json_response({"hash": config["hash"], "vcl": loaded.name})

    async def _withdraw(self, _: web.Request) -> web.Response:
        self._agent.configs.push(None)
        self._agent.loader.notice()
        return web.json_response({})

    async def _invalidate(self, request: web.Request) -> web.Response:
        await self._agent.intake.opened.wait()
        body, dialects = await _body(request), self._agent.intake.dialects
        if not dialects:
            raise Refusal(503, "this pod has no VCL yet")
        agent, invalidation = self._agent, _invalidation(body, dialects.sites, self._backend_keys(body))
        invalidation.notes += agent.forwarder.widenings(invalidation)
        if isinstance(outcome := await agent.dispatcher.outcome_of(invalidation), Refusal):
            raise outcome
        position = {"position": [agent.mesh.origin, agent.delivery.last]} if agent.forwarder.couriers else {}
        return web.json_response(outcome.reply | position, status=outcome.status)

    async def _forwarded(self, request: web.Request) -> web.Response:
        """Waits a little for an invalidation to reach each target. Any pod can tell."""
        forwarder = self._agent.forwarder
        match (await _body(request)).get("position"):
            case [str(origin), int(seq)]:
                await until(lambda: all(forwarder.has_reached(origin, seq).values()), _LONGEST_POLL)
                reached = forwarder.has_reached(origin, seq)
                targets = [
                    {"name": each["name"], "ok": reached[each["name"]], "note": each["lastError"]}
                    for each in forwarder.statuses()
                ]
                return web.json_response({"targets": targets})
        raise Refusal(400, "give the position that /v1/invalidate has answered with")

    def _backend_keys(self, body: dict[str, Any]) -> list[str]:
        if not (names := _texts(body, "backends", _MOST_URLS)):
            return []
        spec = self._active().choice.spec
        if not is_generated(spec):
            raise Refusal(409, "only generated VCL notes which backend made a page")
        known = [backend["name"] for backend in spec["backends"]]
        if unknown := [name for name in names if name not in known]:
            raise Refusal(400, f"there is no backend {unknown[0][:100]}; there are {', '.join(known)}")
        return [BACKEND + name for name in names]

    async def _explain(self, request: web.Request) -> web.Response:
        agent, url = self._agent, request.query.get("url", "")
        host, path = _target(url)
        active = self._active()
        self._need_shellac_vcl()
        headers = {"Host": host or agent.settings.cache, "Accept-Encoding": "gzip"}
        headers |= scheme_headers(url, active.choice.spec)[0]
        headers |= _headers(request.query.getall("header", []))
        sample = _flag(request, "origin")
        report = await explain(active, agent.journal, path, headers, sample=sample)
        for event in filter(None, (report["lastInvalidation"], report["lastBan"])):
            event["targets"] = agent.forwarder.has_reached(*event.pop("position"))
        backends, _ = describe_backends(agent)
        empty = {each["name"]: each["problem"] for each in backends if not each["ready"]}
        return web.json_response({"pod": agent.settings.pod, "caching": agent.lease.held, "empty": empty, **report})

    async def _fetches(self, request: web.Request) -> web.Response:
        self._need_shellac_vcl()
        records = await self._agent.sampling.collect(min(_seconds(request, "seconds", 1), _LONGEST_WATCH))
        return web.json_response({"records": records})

    def _need_shellac_vcl(self) -> None:
        if not self._agent.invalidator.has_shellac_vcl:
            raise Refusal(409, 'spec.vcl.fullOverride lacks `include "shellac.vcl";`')

    async def _warm(self, request: web.Request) -> web.Response:
        body = await _body(request)
        urls, headers = _texts(body, "urls", _MOST_URLS), _headers(_texts(body, "headers", _MOST_BANS))
        for url in urls:
            _target(url)
        visits = visit_all(urls, headers, self._active().choice.spec, self._agent.settings.cache)
        return web.json_response({"results": await spawn(visits)})

    def _active(self) -> Loaded:
        if not (active := self._agent.switchboard.active):
            raise Refusal(503, "no VCL is active")
        return active


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except VCLError as error:
        return web.json_response(error.failure(), status=422)
    except Refusal as refusal:
        return web.json_response({"error": refusal.reason}, status=refusal.status)
    except (VarnishUnreachable, CommandFailed) as error:
        return web.json_response({"error": str(error)}, status=503)


def _invalidation(body: dict[str, Any], sites: Sites, backend_keys: list[str]) -> Invalidation:
    def on_sites(name: str) -> list[tuple[str, str]]:
        return [(site, url) for host, url in map(_target, _texts(body, name, _MOST_URLS)) for site in sites.named(host)]

    soft, prefixes = body.get("soft") is True, [_target(url) for url in _texts(body, "prefixes", _MOST_BANS)]
    if soft and prefixes:
        raise Refusal(400, "a prefix is a ban, which cannot be soft")
    bans = [wire_text(ban) for ban in _texts(body, "bans", _MOST_BANS)]
    bans += [ban for host, prefix in prefixes for ban in prefix_bans(prefix, sites.for_a_ban(sites.named(host)))]
    urls, paths = on_sites("urls"), [(site, url.partition("?")[0]) for site, url in on_sites("paths")]
    keys, everything = tag_keys(map(wire_text, _texts(body, "keys", 100_000))), body.get("all") is True
    keys += backend_keys
    if not (urls or paths or keys or bans or everything):
        raise Refusal(400, "give urls, paths, prefixes, keys, backends, bans or all")
    invalidation = by_bans("purge" if urls or paths else "xkey" if keys else "ban", bans)
    if not body.get("bans"):
        invalidation.prefixes = [
            site + prefix.removesuffix("*") for host, prefix in prefixes for site in sites.named(host)
        ]
    return replace(invalidation, soft=soft, urls=urls, paths=paths, keys=keys, everything=everything)


def _headers(lines: list[str]) -> dict[str, str]:
    headers = {}
    for line in lines:
        if not (header := _HEADER.fullmatch(wire_text(line))):
            raise Refusal(400, f"{line[:100]!r} is not a header that a client may send")
        headers[header[1].title()] = header[2].strip()
    return headers


def _seconds(request: web.Request, name: str, default: int) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", given := request.query.get(name, str(default))):
        raise Refusal(400, f"{name} must be a number of seconds")
    return float(given)


def _flag(request: web.Request, name: str) -> bool:
    return request.query.get(name, "").lower() in ("true", "1")


async def _body(request: web.Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.read())
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Refusal(400, "the body is not a JSON object")
    return body


def _texts(body: dict[str, Any], name: str, most: int) -> list[str]:
    texts = body.get(name) or []
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Refusal(400, f"{name} must be a list of text")
    if len(texts) > most:
        raise Refusal(413, f"{name} has more than {most} entries")
    return texts


def _target(url: str) -> tuple[str, str]:
    """Host and path as a browser would send them."""
    escaped = re.sub(r"[\x80-\xff]", lambda match: f"%{ord(match[0]):02X}", safe_url(wire_text(url.partition("#")[0])))
    if len(escaped) > MAX_TARGET_BYTES:
        raise Refusal(413, f"a URL is longer than {MAX_TARGET_BYTES} bytes")
    return split_url(escaped)
