"""The verdict on a cache in the form that the operator's webhooks take."""

from typing import Any

from .resource import check, with_defaults


def review(document: dict[str, Any]) -> tuple[list[str], list[str], dict[str, Any]]:
    """Return the problems, the warnings, and the document with its defaults."""
    checked = check(document)
    problems = [str(problem) for problem in checked.problems]
    return problems, [str(warning) for warning in checked.warnings], document if problems else with_defaults(document)
