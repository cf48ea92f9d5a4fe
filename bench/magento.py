"""The hit ratio on a model of Magento's traffic, with sessions, customer groups and two websites, on three pods."""

from tests.support.local_cache import LocalCache, local_origin
from tests.support.magento import go_shopping


def main() -> None:
    spec = {"preset": "magento", "cluster": {"enabled": True}}
    with local_origin() as site, LocalCache(spec, site, pods=3) as cache:
        for seed, (views, pages) in enumerate(((4000, 500), (20_000, 500), (4000, 50))):
            ratio, best = go_shopping(cache, site, views, pages, seed)
            print(
                f"{views} views of {pages} pages: {ratio:.1%}, and {best:.1%} with one fetch for each page and context"
            )
