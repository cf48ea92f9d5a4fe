"""Writers change pages and purge them, while readers read every pod.

A read is stale if it gives a version older than one whose invalidation had been answered 200 before the read began.
"""

import collections
import http.client
import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .sites import Page
from .waiting import wait_until
from .wire import exchange

SEED = int(os.environ.get("SHELLAC_SEED", "1"))
WRITERS, PAGES_EACH, READERS = 12, 25, 5
LONGEST = 1200
WAITERS = 30
MANY_TAGS = " ".join(f"node:{number}" for number in range(1500))
TROUBLE = (OSError, http.client.HTTPException)


class History:
    def __init__(self, cache, origin, pace=1, stay=200):
        """`pace` stretches the pauses between requests. A writer sends `stay` invalidations to each pod in turn."""
        self.pace, self._stay = pace, stay
        self.cache, self.origin = cache, origin
        self.acknowledged = collections.defaultdict(int)
        self.replies, self.reads, self.stale = collections.Counter(), collections.Counter(), []
        self.addresses, self.harm = self._first_addresses(), "unharmed"
        self._end, self.writing = time.monotonic() + LONGEST, True
        self._threads = [threading.Thread(target=self._write, args=(number,)) for number in range(WRITERS)]
        self._threads += [threading.Thread(target=self._read, args=(number,)) for number in range(READERS)]
        self._threads += [threading.Thread(target=work) for work in self._other_work()]
        self.crowds = 0

    def _first_addresses(self):
        self.origin_address = self.origin.addresses()[0]
        return self.cache.addresses()

    def _other_work(self):
        return self._follow_pods, self._crowd

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._end = 0
        for thread in self._threads:
            thread.join()

    def go_on(self, invalidations):
        goal = self.replies[200] + invalidations
        wait_until(lambda: self.replies[200] >= goal, f"{invalidations} more invalidations", LONGEST)

    def _running(self):
        return time.monotonic() < self._end

    def _follow_pods(self):
        """Every pod with an address, Ready or not."""
        while self._running():
            pods = self.cache.kube.list("Pod", self.cache.namespace, self.cache.selector)
            self.addresses = sorted(filter(None, (pod["status"].get("podIP") for pod in pods))) or self.addresses
            time.sleep(0.5)

    def _write(self, number):
        draw, connections = random.Random(f"{SEED} {number}"), {}
        origin = http.client.HTTPConnection(self.origin_address, 8080, timeout=30)
        version = 0
        while self._running():
            if not self.writing:
                time.sleep(0.03)
                continue
            path, version = f"/page/{number}/{draw.randrange(PAGES_EACH)}", version + 1
            page = {"path": path, "body": f"<p>{version}", "headers": {"xkey": f"tag{path}"}}
            if draw.random() < 0.03:
                page["headers"]["xkey"] = f"{MANY_TAGS} tag{path}"
            page["headers"] |= draw.choice([{}, {"Surrogate-Control": 'content="ESI/1.0"'}])
            exchange(origin, "PUT", "/_origin/page", body=page | {"delay": draw.choice([0, 0, 0.02])})
            kinds = [("PURGE", path), ("PURGE", "/", {"X-Xkey-Purge": f"tag{path}"})]
            kinds.append(("BAN", "/", {"X-Ban-Expression": f"obj.http.x-url == {path}"}))
            kinds.append(("BAN", "/", {"X-Ban-Expression": f"req.url ~ ^{path}$"}))
            # A writer keeps to a pod for a while, so that one silent pod does not soon hold them all.
            address = self.addresses[(number + version // self._stay) % len(self.addresses)]
            if reply := _send(connections, address, 8090, 9, *draw.choices(kinds, (50, 48, 1, 1))[0]):
                self.replies[reply.status] += 1
                if reply.status == 200:
                    self.acknowledged[path] = version
            time.sleep(0.03 * self.pace)

    def _read(self, number):
        draw, connections = random.Random(f"{SEED} reader {number}"), {}
        while self._running():
            path = f"/page/{draw.randrange(WRITERS)}/{draw.randrange(PAGES_EACH)}"
            self._check(connections, self.addresses[number % len(self.addresses)], path)
            time.sleep(0.002 * self.pace)

    def _crowd(self):
        """A slow fetch, a storm of purges that ends with its page's, and then many requests that wait for it."""
        draw, connections = random.Random(f"{SEED} crowd"), {}
        origin = http.client.HTTPConnection(self.origin_address, 8080, timeout=30)
        with ThreadPoolExecutor(WAITERS + 1) as pool:
            for number in itertools.takewhile(lambda _: self._running(), itertools.count()):
                path, address = f"/slow/{number}", draw.choice(self.addresses)
                page = {"path": path, "body": "<p>1", "headers": {"xkey": f"{MANY_TAGS} tag{path}"}, "delay": 1}
                exchange(origin, "PUT", "/_origin/page", body=page)
                reads = [pool.submit(_send, {}, address, 8080, 20, "GET", path)]
                for batch in range(5):
                    keys = [f"other:{number}:{batch}:{each}" for each in range(200)]
                    _send(connections, address, 8090, 9, "POST", "/purge/xkey", {}, {"keys": keys})
                    time.sleep(0.03)
                exchange(origin, "PUT", "/_origin/page", body=page | {"body": "<p>2", "delay": 0})
                purge = draw.choice([("PURGE", path), ("BAN", "/", {"X-Ban-Expression": f"req.url ~ ^{path}$"})])
                if self.writing and (reply := _send(connections, address, 8090, 9, *purge)) and reply.status == 200:
                    self.acknowledged[path] = 2
                    self.crowds += not reads[0].done()
                    reads += [pool.submit(self._check, {}, draw.choice(self.addresses), path) for _ in range(WAITERS)]
                for read in reads:
                    read.result()
                time.sleep(0.3 * self.pace)

    def read_all_of(self, address):
        connections = {}
        for path in list(self.acknowledged):
            self._check(connections, address, path)

    def _check(self, connections, address, path):
        floor = self.acknowledged[path]
        if floor and (response := _send(connections, address, 8080, 20, "GET", path)) and response.status == 200:
            self.reads["hit" if response.hit else "miss"] += 1
            if int(response.text.removeprefix("<p>")) < floor:
                self.stale.append(f"{self.harm}: {address} gave {response.text} of {path} after {floor}")


class ForwardedHistory(History):
    """In the lab. The readers ask the pods of `targets`, and an invalidation counts once it has reached them all."""

    def __init__(self, cache, site, *targets):
        self._targets = targets
        super().__init__(cache, site, pace=5)

    def _first_addresses(self):
        return [pod.address for target in self._targets for pod in target.pods]

    def _other_work(self):
        return ()

    def _write(self, number):
        draw = random.Random(f"{SEED} {number}")
        for version in itertools.takewhile(lambda _: self._running(), itertools.count(1)):
            path = f"/page/{number}/{draw.randrange(3)}"
            self.origin.pages[path] = Page(f"<p>{version}", {"xkey": f"tag{path}"})
            body = draw.choice([{"urls": [f"http://www.example.com{path}"]}, {"keys": [f"tag{path}"]}])
            position = self._ask(draw, "/v1/invalidate", body).get("position")
            while position and self._running():
                if (targets := self._ask(draw, "/v1/forwarded", {"position": position}).get("targets")) and all(
                    each["ok"] for each in targets
                ):
                    self.acknowledged[path] = version
                    self.replies[200] += 1
                    break
            time.sleep(0.03 * self.pace)

    def _ask(self, draw, target, body):
        headers = {"Authorization": f"Bearer {self.cache.token}"}
        reply = _send({}, draw.choice(self.cache.pods).address, 9090, 9, "POST", target, headers, body)
        return reply.json() if reply and reply.status < 300 else {}


def _send(connections, address, port, timeout, *request):
    connection = connections.setdefault(address, http.client.HTTPConnection(address, port, timeout=1))
    try:
        if not connection.sock:
            connection.connect()
            connection.sock.settimeout(timeout)
        return exchange(connection, *request)
    except TROUBLE:
        connection.close()
        time.sleep(0.1)
        return None
