"""Shellac's own parts of the pod as release 0.1.0 made them. They are stored data: never change them.

A cache keeps its pods until its user changes something that needs new ones. Rendering the spec with these parts, and
finding the digest of the running template, is how a deploy knows that the user has not.
"""

from __future__ import annotations

from typing import Any

from .arguments import varnishd_args

REVISION = 1
VARNISH_IMAGE = "varnish:7.7"

_SCRIPT = """\
cd /var/lib/varnish || exit
instance="$PWD/shellac"
rm -rf stopping counters* recent* "$instance"/vcl_*
offer() {
  pipe=$1; shift
  mkfifo "$pipe"
  while [ -p "$pipe" ]; do { mkfifo "$pipe.next"; mv "$pipe.next" "$pipe"; "$@"; } >"$pipe" 2>/dev/null; done
}
offer counters varnishstat -n "$instance" -t 1 -j &
offer recent varnishncsa -n "$instance" -t 1 -d -E \
-F '%U%q\\t%{Host}i\\t%{X-Forwarded-Proto}i\\t%{Accept}i\\t%{Accept-Language}i\\t%{shellac-hash}i' \
-q '(VCL_call eq "HIT" or VCL_call eq "MISS") and RespStatus < 500 \
and not (RespStatus == 421 or ReqHeader:shellac-do or ReqHeader:shellac-cached-only)' &
varnishd -x parameter >parameters
has() { grep -qx "$1" parameters; }
if has transit_buffer; then set -- -p transit_buffer=1M "$@"; fi
if has vcc_feature; then set -- "$@" -p vcc_feature=-err_unref,-unsafe_path
else set -- "$@" -p vcc_err_unref=off -p vcc_unsafe_path=off; fi
for name in cc_command cc_warnings vcc_allow_inline_c vcc_feature vcc_unsafe_path vcl_path vmod_path; \
do if has $name; then set -- "$@" -r $name; fi; done
exec varnishd -F -j none -f '' -n "$instance" -i "$POD_NAME" "$@"
"""
_LISTENERS = ("http=:8080,HTTP", "peer=:8082,HTTP", "control=127.0.0.1:6081,HTTP", "relay=127.0.0.1:6083,HTTP")
_COMPILER = (
    "cc_command=for cc in gcc /usr/bin/*-linux-gnu-gcc cc; do command -v $cc >/dev/null && break; done; "
    "exec $cc -O0 -w -pipe -pthread -fpic -shared -Wl,-x -o %o %s"
)
_PARAMETERS = {
    "ban_lurker_age": "2",
    "http_max_hdr": "128",
    "http_req_hdr_len": "32k",
    "http_req_size": "64k",
    "http_resp_hdr_len": "64k",
    "http_resp_size": "96k",
    "lru_interval": "0.1",
    "pcre2_match_limit": "20000000",
    "thread_pool_max": "1000",
    "thread_pool_min": "50",
    "timeout_idle": "75",
    "vsl_reclen": "2048",
    "vsl_space": "32M",
    "workspace_backend": "384k",
    "workspace_client": "256k",
}


def commands(spec: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By container."""
    return {"varnish": {"command": _varnish_command(spec)}, "access-log": {"command": _access_log_command(spec)}}


def probes() -> dict[str, dict[str, Any]]:
    """By container."""
    return {
        "varnish": {"readinessProbe": None},
        "agent": {
            "readinessProbe": _probe("/ready", periodSeconds=1, failureThreshold=2, timeoutSeconds=3),
            "livenessProbe": _probe("/healthz", periodSeconds=10, failureThreshold=12, timeoutSeconds=10),
        },
    }


def _probe(path: str, **timing: int) -> dict[str, Any]:
    return {"httpGet": {"path": path, "port": "agent"}, **timing}


def _varnish_command(spec: dict[str, Any]) -> list[str]:
    listeners = list(_LISTENERS)
    if spec["proxyProtocol"]["enabled"]:
        listeners.append(f"proxy=:{spec['proxyProtocol']['port']},PROXY")
    own = [word for listener in listeners for word in ("-a", listener)]
    own += ["-T", "127.0.0.1:6082", "-p", "auto_restart=off", "-p", _COMPILER]
    return ["/bin/sh", "-c", _SCRIPT, "varnishd", *own, *varnishd_args(spec, _PARAMETERS, fewest_threads=0)]


def _access_log_command(spec: dict[str, Any]) -> list[str]:
    query = 'ReqStart[3] eq "http" or ReqStart[3] eq "proxy"'
    command = ["varnishncsa", "-n", "/var/lib/varnish/shellac", "-t", "off", "-q", query]
    pattern = spec["logging"]["accessLog"].get("format")
    return [*command, "-F", pattern] if pattern else command
