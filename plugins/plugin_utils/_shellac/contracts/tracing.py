"""How the VCL tells the tracer of spans: in lines of Varnish's log, which varnishlog passes on for it."""

CONTAINER = "tracer"
LOG_PREFIX = "shellac-span:"
# None of these records has a header or a query, so the tracer never sees a visitor's secrets.
_RECORDS = "Timestamp,ReqMethod,BereqMethod,RespStatus,BerespStatus,BackendOpen,FetchError"
_LONGEST_SECONDS = 3600
LOG_OPTIONS = (
    *("-g", "vxid", "-b", "-E", "-T", str(_LONGEST_SECONDS), "-q", f'VCL_Log ~ "^{LOG_PREFIX}"'),
    *("-i", _RECORDS, "-I", f"VCL_Log:^{LOG_PREFIX}"),
)
