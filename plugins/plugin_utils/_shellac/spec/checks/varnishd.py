"""varnishd's parameters and arguments.

`varnishArgs` is read as varnishd would read it and gathered with `varnishParameters` and `storage`, so that every
spelling of a parameter meets the same check, and memory is budgeted wherever it was asked for.
"""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..parameters import FEWEST_THREADS, LOCKED_PARAMETERS, OWN_PARAMETERS
from ..schema import units
from ..schema.types import BOOLEANS, Findings
from ..schema.vinylcache import SPEC

_UNSAFE_PARAMETERS = {*LOCKED_PARAMETERS, "vcl_dir", "vmod_dir"} - {"vcc_err_unref"}
_REFUSED_OPTIONS = {
    "a": "Shellac sets the listeners; see proxyProtocol and service.port",
    "b": "backends come from spec.backends",
    "f": "the agent loads the VCL; see spec.vcl",
    "E": "it loads code",
    "I": "it runs admin commands from a file",
    "M": "it opens the admin interface to another host",
    "j": "the container is the jail",
    "i": "the identity is the pod's name",
    "n": "Shellac sets the working directory",
    **dict.fromkeys("ST", "Shellac sets up the admin interface"),
    **dict.fromkeys("CFPVWdx", "Shellac decides how varnishd runs"),
}
_PARAMETER_OPTIONS = {"t": "default_ttl", "l": "vsl_space"}
_PLAIN_OPTIONS = {"h": r"critbit|simple_list|classic(,\d+)?", "r": r"[a-z0-9_]+(,[a-z0-9_]+)*"}

# The parameters of Varnish 7.1 to 9.0. An unknown one keeps varnishd from starting.
_PARAMETERS = """
accept_filter acceptor_sleep_decay acceptor_sleep_incr acceptor_sleep_max backend_idle_timeout
backend_local_error_holddown backend_remote_error_holddown backend_wait_limit backend_wait_timeout ban_any_variant
ban_cutoff ban_dups ban_lurker_age ban_lurker_batch ban_lurker_holdoff ban_lurker_sleep between_bytes_timeout cli_limit
cli_timeout clock_skew clock_step connect_timeout critbit_cooloff debug default_grace default_keep default_ttl
experimental feature fetch_chunksize fetch_maxchunksize first_byte_timeout gzip_buffer gzip_level gzip_memlevel
h2_header_table_size h2_initial_window_size h2_max_concurrent_streams h2_max_frame_size h2_max_header_list_size
h2_rapid_reset h2_rapid_reset_limit h2_rapid_reset_period h2_rx_window_increment h2_rx_window_low_water h2_rxbuf_storage
h2_window_timeout http1_iovs http_gzip_support http_max_hdr http_range_support http_req_hdr_len http_req_overflow_status
http_req_size http_resp_hdr_len http_resp_size idle_send_timeout listen_depth lru_interval max_esi_depth max_restarts
max_retries max_vcl max_vcl_handling nuke_limit panic_buffer pcre2_depth_limit pcre2_jit_compilation pcre2_match_limit
ping_interval pipe_sess_max pipe_task_deadline pipe_timeout pool_req pool_sess pool_vbo prefer_ipv6 rush_exponent
send_timeout shortlived sigsegv_handler startup_timeout syslog_cli_traffic tcp_fastopen tcp_keepalive_intvl
tcp_keepalive_probes tcp_keepalive_time thread_pool_add_delay thread_pool_destroy_delay thread_pool_fail_delay
thread_pool_max thread_pool_min thread_pool_reserve thread_pool_stack thread_pool_timeout thread_pool_watchdog
thread_pools thread_queue_limit thread_stats_rate timeout_idle timeout_linger transit_buffer uncacheable_ttl vary_notice
vcl_cooldown vsl_buffer vsl_mask vsl_reclen vsl_space vsm_free_cooldown workspace_backend workspace_client
workspace_session workspace_thread
"""


@dataclass(frozen=True)
class VarnishdOptions:
    """What a spec asks of varnishd, in whichever field."""

    parameters: dict[str, str]
    storages: list[tuple[str, dict[str, Any]]]  # each with the field that it came from
    arguments: list[str]  # `-h` and `-r`, which no other field can say


def read_varnishd_options(spec: Mapping[str, Any], findings: Findings) -> VarnishdOptions:
    given = [(f"spec.varnishParameters.{name}", name, value) for name, value in spec["varnishParameters"].items()]
    storages = [(f"spec.storage[{index}]", storage) for index, storage in enumerate(spec["storage"])]
    arguments = []
    for path, option, value in _options(spec["varnishArgs"], findings):
        if option == "p":
            name, _, setting = value.partition("=")
            given.append((path, name.strip(), setting))
        elif option in _PARAMETER_OPTIONS:
            given.append((path, _PARAMETER_OPTIONS[option], value))
        elif option == "s":
            if storage := _storage(value, path, [each["name"] for _, each in storages], findings):
                storages.append((path, storage))
        elif re.fullmatch(_PLAIN_OPTIONS[option], value):
            arguments += [f"-{option}", value]
        else:
            findings.refuse(path, f"{value!r} is not a value for -{option}")
    return VarnishdOptions(_parameters(given, findings), storages, arguments)


def _options(words: list[str], findings: Findings) -> Iterator[tuple[str, str, str]]:
    remaining = list(enumerate(words))
    while remaining:
        index, word = remaining.pop(0)
        path, option, value = f"spec.varnishArgs[{index}]", word[1:2], word[2:].strip()
        if word == "--" and index == 0:
            continue
        if word.startswith("-") and not value and remaining and not remaining[0][1].startswith("-"):
            value = remaining.pop(0)[1]
        if word.startswith("-") and option in _REFUSED_OPTIONS:
            findings.refuse(path, f"-{option} is not allowed: {_REFUSED_OPTIONS[option]}")
        elif not word.startswith("-") or option not in {"p", "s", *_PARAMETER_OPTIONS, *_PLAIN_OPTIONS}:
            findings.refuse(path, f"{word!r} is not an option of varnishd")
        elif not value:
            findings.refuse(path, f"-{option} needs a value")
        else:
            yield path, option, value


def _parameters(given: list[tuple[str, str, str]], findings: Findings) -> dict[str, str]:
    known = _PARAMETERS.split()
    result: dict[str, str] = {}
    for path, name, value in given:
        if value.lower() in BOOLEANS:
            value = "on" if BOOLEANS[value.lower()] else "off"
        if name == "default_ttl" and value != "default":  # The generated VCL needs it as a number.
            try:
                units.varnish_seconds(value)
            except ValueError as error:
                findings.refuse(path, str(error))
                continue
        if name.lower() in _UNSAFE_PARAMETERS:
            findings.refuse(path, f"{name} is not allowed: it lets VCL or its compiler run code or read any file")
        elif name in OWN_PARAMETERS:
            findings.refuse(path, f"{name} is not allowed: Shellac depends on its value")
        elif not re.fullmatch("[a-z][a-z0-9_]*", name) or not value.strip():
            findings.refuse(path, "must be a parameter's name and a value")
        elif name == "feature" and re.search(r"\+esi\b", value):
            findings.refuse(path, "varnishd has no feature +esi; set spec.esi.enabled")
        elif name in result and name in ("feature", "debug", "vsl_mask", "experimental"):
            result[name] += f",{value}"
        elif result.setdefault(name, value) != value:
            findings.refuse(path, f"{name} is already set to {result[name]}")
        elif name in ("thread_pool_min", "thread_pool_max") and value.isdecimal() and int(value) < FEWEST_THREADS:
            findings.warn(path, f"is raised to {FEWEST_THREADS}: fewer threads leave none to refresh stale pages")
        elif name not in known:
            if nearest := difflib.get_close_matches(name, known, 1, 0.88):
                findings.refuse(path, f"unknown parameter {name}; did you mean {nearest[0]}?")
            else:
                findings.warn(path, f"Varnish 9.0 has no parameter {name}; varnishd does not start unless yours has")
    return dict(sorted(result.items()))


def _storage(argument: str, path: str, taken: list[str], findings: Findings) -> dict[str, Any] | None:
    head, *settings = argument.split(",")
    name, _, kind = head.rpartition("=")
    name = name or next(f"s{number}" for number in range(len(taken) + 1) if f"s{number}" not in taken)
    storage: dict[str, Any] = {"name": name, "type": "malloc" if kind == "default" else kind}
    if kind == "file" and settings:
        storage["path"] = settings.pop(0)
    found = Findings()
    try:
        storage["size"] = units.varnish_size(settings[0]) if settings and settings[0] else None
    except ValueError as error:
        found.refuse(path, str(error))
    if name in taken:
        found.refuse(path, f"the storage {name} is defined twice")
    if settings[1:]:
        findings.warn(path, f"{','.join(settings[1:])} has no effect: only a storage's path and size are used")
    checked = SPEC.fields["storage"].read([storage], "", found)
    for problem in found.problems:
        findings.refuse(path, problem.cause)
    return None if found.problems else checked[0]
