"""A rule's varyByContext, as the expressions that optional/contexts.vcl.j2 needs."""

import re

from .quoting import pattern
from .rules import Cookies, Rule


class Context:
    """A context has one form in the request and in the response: a header's value, `COOKIE=VALUE`, or "" for none."""

    def __init__(self, rule: Rule) -> None:
        given = rule.get("varyByContext")
        self.rule, self.cookie, self.header = rule, given.get("cookie"), given.get("header")
        self.carries_authorization = given["authorization"]
        start = f"{re.escape(self.cookie)}=" if self.cookie else ""
        self.unguessable = pattern(f"^(?:{start}(?:{given['regex']}))?$")

    def of_request(self, message: str, cookies: str) -> str:
        if self.header:
            return f'"" + {message}.http.{self.header}'
        return f'regsuball("" + {cookies}, {Cookies([self.cookie]).others}, "")'

    def of_response(self, set_cookies: str) -> str:
        """`set_cookies` has every such header, each behind a " |". The last counts, as in a browser."""
        if self.header:
            return f'"" + beresp.http.{self.header}'
        last = pattern(rf"^(?|(?:.* \|)?\s*({re.escape(self.cookie)}=[^;\s]*)|()).*$")
        return rf'regsub(regsub("" + {set_cookies}, {last}, "\1"), "^[^=]*=(?:deleted)?$", "")'

    @property
    def own_set_cookies(self) -> str:
        return Cookies(self.rule.carried_cookies).set_cookie
