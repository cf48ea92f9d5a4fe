"""A proxy in front of a real API server, which can answer in its place. Its CA has no keyUsage, as on MicroK8s."""

import asyncio
import contextlib
import json
import ssl
import threading
import time
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web
from providers.control_plane import kubeconfig_for

from .certificates import authority_without_key_usage
from .waiting import free_port


class ApiProxy:
    def __init__(self, kube, folder):
        self.address, self.port = urlsplit(kube.server).hostname, free_port()
        self.server, self.ca_file = f"https://{self.address}:{self.port}", folder / "ca.crt"
        self.answered, self.requests = 0, []
        self._kube, self._folder, self._answer, self._forwarding = kube, folder, None, set()
        authority_without_key_usage(folder, self.address)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self._call(self._runner.cleanup())
        self._call(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def kubeconfig(self, token):
        cluster = {"server": self.server, "certificate-authority": str(self.ca_file)}
        (self._folder / "kubeconfig").write_text(json.dumps(kubeconfig_for(cluster, token)))
        return self._folder / "kubeconfig"

    @contextlib.contextmanager
    def answering(self, status, body=b"", content_type="text/html", only_watches=False, retry_after=None):
        """Break the open watches, and give this answer meanwhile. `answered` counts how often."""
        self._headers = {"Location": "/login"} | ({"Retry-After": str(retry_after)} if retry_after else {})
        self.answered, self._answer = 0, (status, body, content_type, only_watches)
        self._loop.call_soon_threadsafe(lambda: [transport.abort() for transport in list(self._forwarding)])
        try:
            yield
        finally:
            self._answer = None

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        upstream = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=self._kube.ca_file), limit=0)
        self._session = aiohttp.ClientSession(connector=upstream, timeout=aiohttp.ClientTimeout())
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self._folder / "server.crt", self._folder / "server.key")
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.address, self.port, ssl_context=context).start()

    async def _handle(self, request):
        self.requests.append((time.monotonic(), request.path, dict(request.query)))
        if self._answer:
            status, body, content_type, only_watches = self._answer
            if "watch" in request.query or not only_watches:
                self.answered += 1
                return web.Response(status=status, body=body, content_type=content_type, headers=self._headers)
        sent = {
            name: request.headers[name]
            for name in ("Authorization", "Accept", "Content-Type")
            if name in request.headers
        }
        url, transport = self._kube.server + request.path_qs, request.transport
        self._forwarding.add(transport)
        try:
            body = await request.read() or None
            async with self._session.request(request.method, url, headers=sent, data=body) as answer:
                kept = {name: answer.headers[name] for name in ("Content-Type", "Audit-Id") if name in answer.headers}
                response = web.StreamResponse(status=answer.status, headers=kept)
                await response.prepare(request)
                async for data in answer.content.iter_any():
                    await response.write(data)
                return response
        finally:
            self._forwarding.discard(transport)
