"""HTTP with nothing rewritten on the way."""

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
        """Varnish and its fork have different names for this header."""
        return self.headers["X-Varnish"] or self.headers["X-Vinyl"]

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
