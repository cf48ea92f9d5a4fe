"""The site behind the caches in the cluster tests. It runs from a ConfigMap, so it needs only the standard library.

Any path answers 200 with "PATH", cacheable for an hour, until `PUT /_origin/page` sets it. /echo... answers with the
request's headers, and a WebSocket with each line. `GET /_origin/fetches` counts the requests for each path. On SIGTERM
it keeps serving while its endpoint is withdrawn, then finishes what is under way.
"""

import asyncio
import collections
import contextlib
import json
import os
import signal
import socket

POD = socket.gethostname()
pages = {}
fetches = collections.Counter()
stopping = False
busy = 0


async def answer(path, headers, body):
    if path == "/_origin/page":
        page = json.loads(body)
        pages[page["path"]] = page
        return 200, {}, ""
    if path == "/_origin/fetches":
        return 200, {}, json.dumps(fetches)
    fetches[path] += 1
    page = pages.get(path, {})  # read before the delay, like a slow application that has already asked its database
    if page.get("delay"):
        await asyncio.sleep(page["delay"])
    text = page.get("body", json.dumps(headers) if path.startswith("/echo") else path)
    return page.get("status", 200), {"Cache-Control": "max-age=3600", **page.get("headers", {})}, text


async def serve(reader, writer):
    global busy
    with contextlib.closing(writer), contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
            method, path, _ = request.split(" ")
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            if headers.get("upgrade") == "websocket":
                writer.write(b"HTTP/1.1 101 -\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
                async for line in reader:
                    writer.write(line)
                return
            busy += 1
            try:
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                status, extra, text = await answer(path, headers, body)
                content, close = text.encode(), stopping or headers.get("connection") == "close"
                fields = {"Content-Type": "text/html", "Content-Length": len(content), "X-Origin-Pod": POD, **extra}
                fields["Connection"] = "close" if close else "keep-alive"
                head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
                writer.write(f"HTTP/1.1 {status} -\r\n{head}\r\n".encode() + (b"" if method == "HEAD" else content))
                await writer.drain()
            finally:
                busy -= 1
            if close:
                return


async def main():
    global stopping
    terminated = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
    server = await asyncio.start_server(serve, "0.0.0.0", 8080, backlog=1024)
    await terminated.wait()
    stopping = True
    await asyncio.sleep(float(os.environ["SHUTDOWN_DELAY"]))
    server.close()
    while busy:
        await asyncio.sleep(0.05)


if __name__ == "__main__":
    asyncio.run(main())
