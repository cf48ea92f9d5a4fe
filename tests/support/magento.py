"""A model of how Magento 2 names a page's context, after its Response\\Http::sendVary and GraphQlCache's plugin."""

import hashlib
import itertools
import random
from http.cookies import SimpleCookie

from .sites import Page

PUBLIC = {"Cache-Control": "public, max-age=86400, s-maxage=86400", "X-Magento-Tags": "FPC"}
DEFAULT_HOST, SECOND_HOST = "shop.test", "second.test"


class Magento:
    """The page function for an origin. `groups` has the customer group of each session and token."""

    def __init__(self, salted=True):
        self.groups, self._salted, self._numbers = {}, salted, itertools.count()

    def context(self, host, group):
        text = f"{host} {group}".encode()
        return hashlib.sha256(text + b"salt").hexdigest() if self._salted else hashlib.sha1(text).hexdigest()

    def __call__(self, seen):
        cookies = {name: morsel.value for name, morsel in SimpleCookie(seen.headers["Cookie"] or "").items()}
        host, session = seen.headers["Host"], cookies.get("PHPSESSID") or f"new{next(self._numbers)}"
        group = self.groups.get(seen.headers["Authorization"] or session, "guest")
        context, offered = self.context(host, group), [f"PHPSESSID={session}; path=/"]
        if seen.path.startswith("/graphql"):
            return Page(f"{host} {group}", PUBLIC | {"X-Magento-Cache-Id": context, "Set-Cookie": offered})
        if (host, group) != (DEFAULT_HOST, "guest"):
            offered.append(f"X-Magento-Vary={context}; path=/")
        elif "X-Magento-Vary" in cookies:
            offered.append("X-Magento-Vary=deleted; Max-Age=0; path=/")
        if seen.path.startswith(("/customer/", "/giftlist")):
            return Page(f"{host} {group} {session}", {"Cache-Control": "no-store", "Set-Cookie": offered})
        return Page(f"{host} {group}", PUBLIC | {"Set-Cookie": offered})


class Shopper:
    def __init__(self, pods, host=DEFAULT_HOST, **cookies):
        self._pods, self.host, self.cookies = itertools.cycle(pods), host, {"_ga": "1", **cookies}

    def get(self, path):
        cookie = "; ".join(map("=".join, self.cookies.items()))
        response = next(self._pods).get(path, {"Host": self.host, "Cookie": cookie})
        self.cookies |= dict(line.split(";")[0].split("=") for line in response.headers.get_all("Set-Cookie", ()))
        self.cookies = {name: value for name, value in self.cookies.items() if value != "deleted"}
        return response.text


def go_shopping(cache, site, views, pages, seed=1):
    """Visits of ten views by Zipf's law. Gives the hit ratio, and that of one fetch for each page and context."""
    site.pages["*"], chance, needed, before = (magento := Magento()), random.Random(seed), set(), len(site.requests)
    weights = [1 / rank for rank in range(1, pages + 1)]
    for _ in range(views // 10):
        shopper = Shopper(
            chance.sample(cache.pods, len(cache.pods)), SECOND_HOST if chance.random() < 0.3 else DEFAULT_HOST
        )
        group, session_from, login_at = "guest", chance.choice((0, 0, 3, 10)), chance.choice((1, 4, *[10] * 5))
        for view, page in enumerate(chance.choices(range(pages), weights, k=10)):
            if view in (session_from, login_at):
                shopper.get("/customer/section/load")
            if view == login_at:
                group = magento.groups[shopper.cookies["PHPSESSID"]] = chance.choice(("retail", "wholesale"))
                shopper.get("/customer/account")
            assert shopper.get(f"/product/{seed}/{page}") == f"{shopper.host} {group}"
            needed.add((shopper.host, group, page))
    fetches = sum(seen.path.startswith("/product/") for seen in site.requests[before:])
    return 1 - fetches / views, 1 - len(needed) / views
