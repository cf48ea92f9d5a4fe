"""The regular expressions that reduce Accept-Language to one of a site's languages."""

from collections.abc import Sequence
from dataclasses import dataclass

# From the highest weight to the lowest, by the first decimal. Among equals the first counts, and 0 is a refusal.
_WEIGHTS = (r"(?:;\s*q=1[.0]*)?", *(rf";\s*q=0\.{digit}\d*" for digit in range(9, 0, -1)), r";\s*q=0\.0+[1-9]\d*")


@dataclass(frozen=True)
class Languages:
    given: Sequence[str]

    @property
    def best(self) -> str:
        """Its first group is the best entry whose language the site has, in any region; or it is empty."""
        entry = rf"(?:[^,]*+,)*?\s*+((?:{'|'.join(self._primaries)})(?:-[-a-z0-9]*+)?)\s*+"
        tiers = "|".join(rf"{entry}{weight}\s*(?:,|$)" for weight in _WEIGHTS)
        return f"(?i)^(?|{tiers}|()).*"

    @property
    def choices(self) -> list[tuple[str, str]]:
        """What such an entry becomes: the most exact of the given ones, or else the first of its language."""
        exact = [(tag.lower(), tag) for tag in sorted(self.given, key=len, reverse=True)]
        others = [(primary, tag) for primary, tag in self._primaries.items() if primary not in dict(exact)]
        return [(f"(?i)^{start}(?:-|$)", tag) for start, tag in exact + others]

    @property
    def _primaries(self) -> dict[str, str]:
        return {tag.partition("-")[0].lower(): tag for tag in reversed(self.given)}
