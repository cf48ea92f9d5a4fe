"""Where the agent runs."""

from dataclasses import dataclass
from pathlib import Path

from _shellac.contracts import layout

VARNISH_DIR = Path(layout.VARNISH_DIR)
AGENT_DIR = Path(layout.AGENT_DIR)
READY_FILE = AGENT_DIR / layout.READY_FILE
SERVICE_ACCOUNT = Path(layout.API_ACCESS_DIR)
TOKEN_FILE = Path(layout.TOKEN_DIR, "token")
INVALIDATION_TOKEN_FILE = Path(layout.INVALIDATION_TOKEN_DIR, "token")


@dataclass(frozen=True)
class Settings:
    cache: str
    namespace: str
    pod: str
    address: str
    api_server: str


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def replace_file(path: Path, text: str) -> None:
    """An agent that is killed meanwhile leaves the old text or the new one."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)
