"""The commands of the containers that run stock images. They need nothing but an image's shell and tools.

varnishd starts with no VCL and so accepts no connection until the agent has loaded one. Beside it, two shell loops
wait on named pipes: opening a pipe runs varnishstat or varnishncsa once, so the agent gets fresh figures on demand,
at no idle cost and without sharing a process namespace. A third has varnishlog write the VCL's lines for the agent to
a pipe that outlasts both containers.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

from ..contracts import ports, tls, tracing
from ..contracts.access_log import is_json
from ..contracts.layout import (
    AGENT_DIR,
    COUNTERS_PIPE,
    DRAINED_FILE,
    INSTANCE,
    INSTANCE_DIR,
    LOG_PIPE,
    RECENT_HEADERS,
    RECENT_PIPE,
    SPANS_PIPE,
    STOPPING_FILE,
    VARNISH_DIR,
)
from ..contracts.outcomes import LOG_PREFIX, LOG_STARTS
from ..spec.parameters import COMMON_FLAGS, LOCKED_PARAMETERS, OWN_PARAMETERS

_RECENT_FORMAT = "\\t".join(["%U%q", *(f"%{{{header}}}i" for header in RECENT_HEADERS)])
# Without the agent's own requests, the copies that other pods take for a handoff, and refused hops (421).
_RECENT_QUERY = (
    '(VCL_call eq "HIT" or VCL_call eq "MISS") and RespStatus < 500 '
    "and not (RespStatus == 421 or ReqHeader:shellac-do or ReqHeader:shellac-cached-only)"
)
_CLIENT_REQUESTS = " or ".join(f'ReqStart[3] eq "{listener}"' for listener in ("http", "proxy", "tls"))
_UTF_8 = (
    r"[\302-\337]T|\340[\240-\277]T|[\341-\354\356\357]TT|\355[\200-\237]T"
    r"|\360[\220-\277]TT|[\361-\363]TTT|\364[\200-\217]TT"
).replace("T", r"[\200-\277]")
# varnishncsa escapes for JSON, but lets bytes through that are not UTF-8. This sed program makes them U+FFFD.
_TO_UTF_8 = rf"/[\200-\377]/!b;s/({_UTF_8})|[\200-\377]/\\1\001/g;s/([\200-\277])\001/\\1/g;s/\001/\357\277\275/g"
# Kubernetes mixes a container's two outputs, so varnishncsa's own remarks are dropped. sed ends with its input.
_AS_JSON = f"""\
trap 'trap "" TERM; kill 0; wait; exit 0' TERM
program='{_TO_UTF_8}'
program=`printf "$program"`
{{reader}} -j 2>/dev/null | {{{{ trap '' TERM; LC_ALL=C exec stdbuf -oL sed -E "$program"; }}}} &
wait; exit 1"""

# Sets $prefix to the start of the programs' names. An image of the Vinyl Cache fork may have only its own.
FIND_PREFIX = "if command -v varnishd >/dev/null; then prefix=varnish; else prefix=vinyl; fi"

# Opening the pipe waits for the tracer, and varnishlog ends when that goes.
_SPANS = f"""\
[ -p {SPANS_PIPE} ] || mkfifo {SPANS_PIPE}
while [ -p {SPANS_PIPE} ]; do
  ${{prefix}}log -n "$instance" -t off {shlex.join(tracing.LOG_OPTIONS)} >{SPANS_PIPE}; sleep 1
done &
"""

_UNTIL_DRAINED = f"until [ -e {AGENT_DIR}/{DRAINED_FILE} ]; do sleep 0.2; done"
PRE_STOP = ["/bin/sh", "-c", f"touch {VARNISH_DIR}/{STOPPING_FILE}; {_UNTIL_DRAINED}"]
AWAIT_DRAIN = ["/bin/sh", "-c", _UNTIL_DRAINED]

# The agent writes the configuration, and has the master process reload it. The official image's stop signal is USR1,
# on which HAProxy would keep idle connections, and answer 503 on them. The drain is over by then, so it gets TERM.
HAPROXY = [
    "/bin/sh",
    "-c",
    "trap 'kill $!; wait; exit 0' USR1 TERM; "
    f"until [ -e {tls.CONFIG_FILE} ]; do sleep 0.1; done; "
    f"haproxy -W -db -S {tls.MASTER_SOCKET},mode,660 -f {tls.CONFIG_FILE} & wait $!",
]


def varnish_command(
    arguments: Sequence[str], proxy_port: int | None = None, has_haproxy: bool = False, has_tracer: bool = False
) -> list[str]:
    """The container's command; `arguments` are the spec's parameters and storage, and reach varnishd unexpanded."""
    listeners = [
        f"http=:{ports.TRAFFIC},HTTP",
        f"peer=:{ports.PEER},HTTP",
        f"control={ports.LOOPBACK}:{ports.CONTROL},HTTP",
        f"relay={ports.LOOPBACK}:{ports.RELAY},HTTP",
        f"write={ports.LOOPBACK}:{ports.WRITE_FROM_AGENT},PROXY",
    ]
    if proxy_port:
        listeners.append(f"proxy=:{proxy_port},PROXY")
    if has_haproxy:
        listeners.append(f"tls={ports.LOOPBACK}:{tls.FROM_CLIENTS_PORT},PROXY")
    own = [word for listener in listeners for word in ("-a", listener)]
    own += ["-T", f"{ports.LOOPBACK}:{ports.ADMIN}"]
    own += [word for flag in COMMON_FLAGS for word in ("-p", flag)]
    own += [word for name in ("auto_restart", "cc_command") for word in ("-p", f"{name}={OWN_PARAMETERS[name]}")]
    return ["/bin/sh", "-c", _script(has_tracer), "varnishd", *own, *_without_own_locks(arguments)]


def access_log_command(pattern: str) -> list[str]:
    """Varnish reads `%{Varnish:hitmiss}x` only, and the fork `%{Vinyl:hitmiss}x` only, so it gets both to choose."""
    reader = f"""${{prefix}}ncsa -n {INSTANCE_DIR} -t off -q '{_CLIENT_REQUESTS}' -F "$format\""""
    script = f"""\
{FIND_PREFIX}
if ${{prefix}}ncsa -V 2>&1 | grep -q '(vinyl'; then format=$2; else format=$1; fi
{_AS_JSON.format(reader=reader) if is_json(pattern) else f"exec {reader}"}
"""
    formats = [re.sub(r"%\{(?:Varnish|Vinyl):", f"%{{{name}:", pattern) for name in ("Varnish", "Vinyl")]
    return ["/bin/sh", "-c", script, "varnishncsa", *formats]


def _without_own_locks(arguments: Sequence[str]) -> Iterator[str]:
    """The script locks these itself, once it has set them, and under the names that this version accepts."""
    words = iter(arguments)
    for word in words:
        if word != "-r":
            yield word
        elif names := [name for name in next(words).split(",") if name not in LOCKED_PARAMETERS]:
            yield from ("-r", ",".join(names))


def _script(has_tracer: bool) -> str:
    # No "$(": Kubernetes expands that in a command.
    # Varnish 7 lets a locked parameter be set through an alias that is not locked, and later versions refuse to lock
    # an alias. So each name is tried, in a start that ends at the unknown parameter after it.
    return f"""\
cd {VARNISH_DIR} || exit
{FIND_PREFIX}
instance="$PWD/{INSTANCE}"
rm -rf {STOPPING_FILE} {COUNTERS_PIPE}* {RECENT_PIPE}* "$instance"/vcl_*
offer() {{
  pipe=$1; shift
  mkfifo "$pipe"
  while [ -p "$pipe" ]; do {{ mkfifo "$pipe.next"; mv "$pipe.next" "$pipe"; "$@"; }} >"$pipe" 2>/dev/null; done
}}
offer {COUNTERS_PIPE} ${{prefix}}stat -n "$instance" -t 1 -j &
offer {RECENT_PIPE} ${{prefix}}ncsa -n "$instance" -t 1 -d -E -F '{_RECENT_FORMAT}' -q '{_RECENT_QUERY}' &
if ! ${{prefix}}d -x parameter | grep -qx backend_wait_timeout; then
  echo "Shellac needs Varnish 7.6 or later, since earlier versions cut responses short" >&2; exit 2
fi
[ -p {LOG_PIPE} ] || mkfifo {LOG_PIPE}
{{
  echo; echo {LOG_STARTS}
  while [ -p {LOG_PIPE} ]; do
    ${{prefix}}log -n "$instance" -t off -g raw -i FetchError -I VCL_Log:^{LOG_PREFIX}
    echo Log overrun; sleep 1
  done
}} 1<>{LOG_PIPE} 2>&1 &
{_SPANS if has_tracer else ""}set -- "$@" -p vcc_feature=-err_unref,-unsafe_path
refuses() {{ ${{prefix}}d -j none -f '' -n "$instance" -r $1 -p unknown=1 2>&1 | grep -q $1; }}
for name in {" ".join(LOCKED_PARAMETERS)}; do refuses $name || set -- "$@" -r $name; done
exec ${{prefix}}d -F -j none -f '' -n "$instance" -i "$POD_NAME" "$@"
"""
