"""PromQL that the alerts and the dashboard share. In a query, CACHE stands for the matchers that select one cache."""

from ...contracts.outcomes import FROM_ORIGIN


def rate(metric: str, matchers: str = "", by: str = "") -> str:
    """Events a second over all pods, or for each value of the label `by`."""
    grouping = f" by ({by}) " if by else ""
    return f"sum{grouping}(rate({metric}{{CACHE{',' if matchers else ''}{matchers}}}[5m]))"


def for_cache(query: str, name: str, namespace: str) -> str:
    return query.replace("CACHE", f'namespace="{namespace}",cache="{name}"')


REQUESTS = rate("vinyl_requests_total")
_FORWARDED = rate("vinyl_requests_total", f'outcome=~"{"|".join(FROM_ORIGIN)}"')
HIT_RATIO = f"(1 - {_FORWARDED} / {REQUESTS})"
FETCHES = rate("varnish_main_fetch_total")
FAILED_FETCHES = rate("vinyl_fetch_failures_total")
DROPPED = f"""{rate("varnish_main_sessions", 'type="dropped"')} + {rate("varnish_main_req_dropped")}"""
