"""What Varnish would refuse in a checked ban, for check mode, in which no Varnish may be asked."""

import re

from .bans import parse_ban

_TEXT_OPERATORS = ("==", "!=", "~", "!~")
_DURATION_OPERATORS = ("==", "!=", ">", ">=", "<", "<=")
_DURATION_FIELDS = ("obj.ttl", "obj.age", "obj.grace", "obj.keep", "obj.last_hit")


def syntax_problem(ban: str) -> str:
    return next(filter(None, (_condition_problem(*condition) for condition in parse_ban(ban))), "")


def _condition_problem(field: str, operator: str, argument: str) -> str:
    is_duration = field in _DURATION_FIELDS
    if not (is_duration or field == "obj.status" or field.startswith("obj.http.")):
        return (
            f"a ban cannot test {field}; use req.url, req.http.host, obj.status, obj.http.NAME or a time like obj.age"
        )
    operators = _DURATION_OPERATORS if is_duration else _TEXT_OPERATORS
    if operator not in operators:
        return f"{operator} is not one of the operators {' '.join(operators)}"
    if is_duration and not re.fullmatch(r"[-+]?[\d.]+(ms|[smhdwy])", argument):
        return f"{field} needs a duration such as 30s, not {argument}"
    return ""
