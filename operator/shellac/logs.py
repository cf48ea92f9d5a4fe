"""One line for each event, as JSON or as text, with the `extra` fields of the call."""

import json
import logging
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "settings", "k8s_ref", "k8s_skip", "taskName"}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            return json.dumps(
                {"time": time, "level": level, "logger": record.name, "message": message, **fields}, default=str
            )
        return " ".join(
            [time, level, message, *(f"{name}={json.dumps(each, default=str)}" for name, each in fields.items())]
        )


def configure(level: str, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("shellac").setLevel(level.upper())
