"""varnishd's parameters as Shellac sets them."""

from ..contracts.capacity import COMPILER_VARIABLE

# Whoever sends the requests has to close an idle connection first, or a request may cross the close. Google's load
# balancers keep one for 600 s. A request whose headers never end holds a thread for this long, so it is not an hour.
CLIENT_IDLE_SECONDS = 620
# The least that varnishd allows. gunicorn closes a connection after 2 s, and Node.js, uvicorn and Apache after 5 s.
ORIGIN_IDLE_SECONDS = 1
# varnishd limits only a response's whole time: after idle_send_timeout it tries again. So this is both the longest
# download and the longest that a client which has stopped reading keeps its thread.
LONGEST_RESPONSE_SECONDS = 86400

# A spec may override these.
DEFAULT_PARAMETERS = {
    "backend_idle_timeout": str(ORIGIN_IDLE_SECONDS),
    "ban_lurker_age": "2",
    # Room for long cookies and for the tag headers of Drupal and Magento. A fetch needs its workspace for the keys of
    # the longest URL, and for padding a page of 1,000 tags.
    "http_max_hdr": "128",
    "http_req_hdr_len": "32k",
    "http_req_size": "64k",
    "http_resp_hdr_len": "64k",
    "http_resp_size": "96k",
    "workspace_backend": "576k",
    "workspace_client": "256k",
    # Varnish's 4 of each for the user's VCL, and more for Shellac's: stale pages, questions to the agent, hops and
    # rate limits.
    "max_restarts": "11",
    "max_retries": "9",
    # A WebSocket may be idle for longer than the default of a minute.
    "pipe_timeout": "3600",
    # Under load the store of hot copies turns over within the default of 2 s, and would lose its hottest objects too.
    "lru_interval": "0.1",
    # At the default, a pattern in VCL can fail the request on headers of the sizes above. Bans ignore this limit.
    "pcre2_match_limit": "20000000",
    "send_timeout": str(LONGEST_RESPONSE_SECONDS),
    # Whatever is stored goes to the storage that the VCL chose, and Transient is left to what passes through.
    "shortlived": "0.001",
    "thread_pool_max": "1000",
    "thread_pool_min": "50",
    # Unoptimised, a long subroutine overflows the default of 80k. What a thread never touches takes no memory.
    "thread_pool_stack": "1m",
    "timeout_idle": str(CLIENT_IDLE_SECONDS),
    # What is not stored is read from the origin only as fast as the client takes it.
    "transit_buffer": "64k",
    # The log is where the agent finds the URLs that are worth handing on.
    "vsl_reclen": "2048",
    "vsl_space": "32M",
}

# Each listening socket holds a thread of every pool. Varnish 7.7 and 9 start a background fetch only while more than
# five are idle, and add none for it, so with fewer than this a stale page would never be replaced.
FEWEST_THREADS = 20

# These make the versions behave alike. They go ahead of the spec's own flags, which add to them.
COMMON_FLAGS = (
    "feature=+https_scheme",  # the default from Varnish 9 on
    # From Varnish 8 on, varnishd does not stop while a thread holds a VCL, which an idle one does for a minute.
    "debug=+vclrel",
)

# Shellac depends on these, so a spec may not set them.
OWN_PARAMETERS = {
    # The agent restarts the child, with VCL that has the current endpoints.
    "auto_restart": "off",
    # VCL is mostly calls into varnishd: optimising it triples the compile time and gains nothing.
    # Collecting its garbage early saves gcc a third of its memory, which it shares with the cache.
    # With ulimit it fails by itself, where the kernel might kill varnishd along with it.
    # Debian 13's package has the compiler under its long name alone.
    "cc_command": "for cc in gcc /usr/bin/*-linux-gnu-gcc cc; do command -v $cc >/dev/null && break; done; "
    f'[ -z "${COMPILER_VARIABLE}" ] || ulimit -d "${COMPILER_VARIABLE}"; '
    "exec $cc -O0 --param ggc-min-heapsize=16384 --param ggc-min-expand=30 "
    "-w -pipe -pthread -fpic -shared -Wl,-x -o %o %s",
    "vcc_err_unref": "off",
    "vcc_unsafe_path": "off",
}

# These can run code or read any file. They are made read-only at the start, with their aliases.
LOCKED_PARAMETERS = (
    "cc_command",
    "cc_warnings",
    "vcc_allow_inline_c",
    "vcc_err_unref",
    "vcc_feature",
    "vcc_unsafe_path",
    "vcl_path",
    "vmod_path",
)
