"""What an agent says about its pod."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .errors import Problem


def vcl_problem(error: Mapping[str, Any]) -> Problem:
    """From an agent's account of a VCL that it cannot load."""
    return Problem(error["field"], f"line {error['line']}: {error['cause']}" if error.get("line") else error["cause"])
