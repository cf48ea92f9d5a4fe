"""HTTP with nothing rewritten on the way."""

import contextlib
import functools
import http.client
import json
from dataclasses import dataclass


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def transactions(self):
        """Varnish and its fork have different names for this header. A cache behind this one adds an earlier line."""
        return (self.headers.get_all("X-Varnish") or self.headers.get_all("X-Vinyl") or [None])[-1]

    @property
    def hit(self):
        """Whether the pod that was asked had the object."""
        return " " in self.transactions

    def json(self):
        return json.loads(self.body)


def exchange(connection, method, target, headers=None, body=None):
    if isinstance(body, dict):
        body = json.dumps(body)
    connection.request(method, target, body, {"Host": "www.example.com", **(headers or {})})
    response = connection.getresponse()
    return Response(response.status, response.headers, response.read())


def send(address, port, method, target, headers=None, body=None, source=None, timeout=30):
    connection = http.client.HTTPConnection(address, port, timeout, source and (source, 0))
    try:
        return exchange(connection, method, target, headers, body)
    finally:
        connection.close()


class SecureConnection(http.client.HTTPConnection):
    """To an address, with the certificate checked for `name`."""

    def __init__(self, address, port, context, name="www.example.com"):
        super().__init__(address, port, 30)
        self._secure = functools.partial(context.wrap_socket, server_hostname=name)

    def connect(self):
        super().connect()
        self.sock = self._secure(self.sock)


def send_securely(address, context, target, headers=None, host="www.example.com", port=8443):
    with contextlib.closing(SecureConnection(address, port, context, host)) as connection:
        return exchange(connection, "GET", target, {"Host": host, **(headers or {})})
