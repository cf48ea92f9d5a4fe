"""The response headers in which each CMS tags its pages. The VCL indexes them as keys and hides them from browsers."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class TagHeader:
    name: str
    separators: str = r"[\s,]+"
    prefix: str = ""  # sets apart tags that would otherwise be bare numbers


TYPO3_PAGE = "typo3-pid:"

TAG_HEADERS: dict[str, tuple[TagHeader, ...]] = {
    "plone": (TagHeader("X-Ids-Involved", r"[\s,#]+"),),
    "wagtail": (),
    "magento": (TagHeader("X-Magento-Tags"),),
    "fos": (TagHeader("X-Cache-Tags"),),
    "drupal": tuple(map(TagHeader, ("Cache-Tags", "Purge-Cache-Tags", "X-Drupal-Cache-Tags", "X-Cache-Tags"))),
    "shopware": (),
    "api-platform": (TagHeader("Cache-Tags"), TagHeader("Surrogate-Key")),
    "wordpress": (TagHeader("X-Cache-Tags"),),
    "typo3": (TagHeader("TYPO3-Pid", prefix=TYPO3_PAGE),),
}


def tag_headers(profiles: Iterable[str]) -> list[TagHeader]:
    return list(dict.fromkeys(header for profile in profiles for header in TAG_HEADERS[profile]))
