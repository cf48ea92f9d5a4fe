"""A plain HTTP API. Nothing is known about its credentials, so nothing is removed and nothing is cached on a guess."""

from .application import Application

_CREDENTIALS = r"""# The built-in VCL knows only Authorization and Cookie.
if (req.http.X-API-Key || req.http.API-Key || req.http.ApiKey || req.http.X-Auth-Token ||
    req.http.X-Access-Token || req.http.Private-Token || req.url ~ "(?i)[?&](?:(?:access_)?token|api_?key)=") {
    var.set("shellac.bypass", "identity");
    return (pass);
}
"""

_LIFETIME = """\
if (var.get("shellac.lifetime") == "default") {
    set beresp.ttl = 0s;
}
"""

APPLICATION = Application(
    profile="api-platform",
    is_site=False,
    has_pages=False,
    ignored_parameters=(),
    snippets={"vclReqCookie": _CREDENTIALS, "lifetime": _LIFETIME},
)
