"""Run one of Varnish's own tools in a pod's `varnish` container, through the API server's exec."""

import codecs
import contextlib
import json
import threading
from collections.abc import Iterator, Sequence

from websocket import WebSocketException, WebSocketTimeoutException

from ...contracts import layout
from ...contracts.errors import ClusterError, refusal
from ...objects.command import FIND_PREFIX
from .. import pods
from ..agents import AgentError
from ..connection import path_of
from .running import RunningCache

_OUTPUT, _ERRORS, _STATUS = 1, 2, 3  # a frame's first byte
# A tool exits with 1 when it refuses its arguments. One that is killed with its pod may have complained too.
_REFUSED = {"reason": "ExitCode", "message": "1"}
# Nothing ends an exec'd process when its client goes, but its input closes. The shell reaps both children, which
# varnishd as process 1 would not.
_UNTIL_INPUT_CLOSES = f"""\
{FIND_PREFIX}; program=$prefix${{1#varnish}}; shift
exec 3<&0; "$program" "$@" & tool=$!
{{ read -r _ <&3; kill $tool; }} >/dev/null 2>&1 & watch=$!
wait $tool; status=$?; kill $watch 2>/dev/null; wait; exit $status"""


def run_tool(
    cache: RunningCache, pod: pods.Pod, tool: str, arguments: Sequence[str], stop: threading.Event
) -> Iterator[str]:
    """Its output in pieces, until it ends or `stop` is set."""
    command = ["/bin/sh", "-c", _UNTIL_INPUT_CLOSES, "sh", tool, "-n", layout.INSTANCE_DIR, *arguments]
    query = [
        ("container", "varnish"),
        *((name, "true") for name in ("stdin", "stdout", "stderr")),
        *(("command", word) for word in command),
    ]
    path = path_of("v1", "Pod", cache.namespace, pod.name) + "/exec"
    decoder, collected = codecs.getincrementaldecoder("utf-8")("replace"), {_ERRORS: b"", _STATUS: b""}
    try:
        with contextlib.ExitStack() as stack:
            socket = cache.api.stream(path, query)
            stack.callback(socket.close, timeout=0)
            socket.settimeout(0.25)
            while not stop.is_set() and not collected[_STATUS]:
                with contextlib.suppress(WebSocketTimeoutException):
                    if not isinstance(frame := socket.recv(), bytes) or not frame:
                        raise ConnectionResetError
                    if frame[0] == _OUTPUT:
                        yield decoder.decode(frame[1:])
                    elif frame[0] in collected:
                        collected[frame[0]] += frame[1:]
    except (WebSocketException, OSError) as error:
        if getattr(error, "status_code", 0) == 403:
            cause = f"no permission to get and create pods/exec in {cache.namespace}, which runs {tool}"
            raise ClusterError(cause, 403) from None
        raise AgentError(f"{tool} cannot run in {pod.name}: {type(error).__name__}") from None
    if collected[_STATUS] and (status := json.loads(collected[_STATUS]))["status"] != "Success":
        complaint = " ".join(collected[_ERRORS].decode(errors="replace").split())[:500]
        if complaint and _REFUSED in status.get("details", {}).get("causes", ()):
            raise refusal(complaint, tool)
        raise AgentError(f"{tool} has ended in {pod.name}" + (f", after it said: {complaint}" if complaint else ""))
