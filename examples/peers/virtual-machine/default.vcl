vcl 4.0;

import directors;
import std;

include "/etc/varnish/backends.vcl";
include "/etc/varnish/conf.d/site.vcl";

acl purgers {
    "localhost";
    "192.0.2.0"/24;
}

sub vcl_recv {
    set req.backend_hint = app.backend();
    if (req.method == "PURGE") {
        if (client.ip !~ purgers) {
            return (synth(405));
        }
        return (purge);
    }
    call site_recv;
}

sub vcl_backend_response {
    if (bereq.url ~ "\.(css|js|png)(\?|$)") {
        unset beresp.http.Set-Cookie;
        set beresp.ttl = 1d;
    }
    set beresp.grace = 1h;
}
