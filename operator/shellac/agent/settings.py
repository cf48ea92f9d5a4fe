"""Where the agent runs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from _shellac_core.vcl import launch

VARNISH_DIR = Path(launch.VARNISH_DIR)
AGENT_DIR = Path(launch.AGENT_DIR)
SERVICE_ACCOUNT = Path(launch.API_ACCESS_DIR)
TOKEN_FILE = Path(launch.TOKEN_DIR, "token")
INVALIDATION_TOKEN_FILE = Path(launch.INVALIDATION_TOKEN_DIR, "token")


@dataclass(frozen=True)
class Settings:
    cache: str
    namespace: str
    pod: str
    address: str
    api_server: str


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address
