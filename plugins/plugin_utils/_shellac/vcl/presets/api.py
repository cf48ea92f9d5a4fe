"""A plain HTTP API. Nothing is known about its credentials, so nothing is removed and nothing is cached on a guess."""

from .application import Application

_HEADER = r"""# The built-in VCL knows only Authorization and Cookie.
sub vcl_req_authorization {
    if (req.http.X-API-Key || req.http.API-Key || req.http.ApiKey || req.http.X-Auth-Token ||
        req.http.X-Access-Token || req.http.Private-Token || req.url ~ "(?i)[?&](?:(?:access_)?token|api_?key)=") {
        return (pass);
    }
}

# This runs ahead of the rules, so a rule's ttl still holds.
sub vcl_backend_response {
    if (beresp.http.Cache-Control !~ "(?i)max-?age=" && !beresp.http.Expires) {
        set beresp.ttl = 0s;
    }
}
"""

APPLICATION = Application(profile="api-platform", ignored_parameters=(), snippets={"header": _HEADER})
