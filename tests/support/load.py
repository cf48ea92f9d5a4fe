"""Steady load from keep-alive clients that never retry."""

import http.client
import itertools
import random
import threading
import time
from dataclasses import dataclass

from .waiting import wait_until
from .wire import exchange

CLIENTS = 6
PAUSE = 0.05  # between one client's requests
LONGEST = 1300


@dataclass
class Failure:
    started: float
    pod: str | None  # what the connection led to; None if it never answered
    what: str


class Load:
    """Hits, misses, passes and posts, or only requests for `pages`. The cache has to name its pod in X-Pod."""

    def __init__(self, address, port, pages=()):
        self._pages = pages
        self.failures, self.served = [], [0] * CLIENTS
        self._target, self._stop, self._fresh = (address, port), threading.Event(), itertools.count(time.time_ns())
        self._threads = [threading.Thread(target=self._client, args=(number,)) for number in range(CLIENTS)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        try:
            self.keep_going()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def keep_going(self, requests=15):
        """Waits until every client has had so many more answers."""
        goals = [count + requests for count in self.served]
        wait_until(lambda: all(map(int.__ge__, self.served, goals)), f"traffic; failures: {self.failures[-3:]}")

    def keep_going_for(self, seconds):
        """For a fault that has to last so long."""
        end = time.monotonic() + seconds
        wait_until(lambda: time.monotonic() > end, timeout=seconds + 1)
        self.keep_going()

    def _client(self, number):
        draw, deadline = random.Random(number), time.monotonic() + LONGEST
        connection, pod = http.client.HTTPConnection(*self._target, timeout=15), None
        while not self._stop.wait(PAUSE) and time.monotonic() < deadline:
            hot, fresh = f"/hot/{draw.randrange(50)}", f"/fresh/{next(self._fresh)}"
            choices = [("GET", hot), ("GET", fresh), ("GET", hot, {"Cookie": "a=b"}), ("POST", "/form", {}, "a=b")]
            (request,) = [("GET", draw.choice(self._pages))] if self._pages else draw.choices(choices, (6, 2, 1, 1))
            started = time.monotonic()
            try:
                response = exchange(connection, *request)
                pod = response.headers["X-Pod"]
                if (response.status, response.text) == (200, request[1]):
                    self.served[number] += 1
                else:
                    self.failures.append(Failure(started, pod, f"{request[:2]}: status {response.status}"))
            except (OSError, http.client.HTTPException) as error:
                self.failures.append(Failure(started, pod, f"{request[:2]}: {error!r}"))
                connection.close()
            # Some clients move on, so that new pods get connections too.
            if connection.sock is None or (number % 2 and draw.random() < 0.05):
                connection.close()
                pod = None
        connection.close()
