apiVersion: v1
kind: ConfigMap
metadata:
  name: edge-config
data:
  edge.vcl: |
    vcl 4.1;
    import std;
    import directors;

    <<- range $service, $pods := .Backends >>
    <<- range $pods >>
    backend << $service >>_<< .Name >> { .host = "<< .IP >>"; .port = "<< .Port >>"; }
    <<- end >>
    <<- end >>
    <<- range .Frontends >>
    backend << .Name >> { .host = "<< .IP >>"; .port = "<< .Port >>"; }
    <<- end >>

    sub vcl_init {
      <<- range $service, $pods := .Backends >>
      new to_<< $service >> = directors.round_robin();
      <<- range $pods >>
      to_<< $service >>.add_backend(<< $service >>_<< .Name >>);
      <<- end >>
      <<- end >>
      <<- if .Frontends >>
      new ring = directors.shard();
      <<- range .Frontends >>
      ring.add_backend(<< .Name >>);
      <<- end >>
      ring.reconfigure();
      <<- end >>
    }

    sub vcl_recv {
      <<- if .Frontends >>
      # One hop at most, to the pod that owns the URL.
      if (!req.http.X-Hop) {
        set req.backend_hint = ring.backend(by=URL);
        set req.http.X-Owner = req.backend_hint;
        if (req.http.X-Owner != server.identity) {
          set req.http.X-Hop = "1";
          return (pass);
        }
      }
      <<- end >>
      set req.backend_hint = to_shop-web.backend();
      <<- range $service, $_ := .Backends >>
      if (req.url ~ "^/<< $service >>/") {
        set req.backend_hint = to_<< $service >>.backend();
      }
      <<- end >>
    }

    sub vcl_backend_response {
      if (!bereq.uncacheable) {
        set beresp.http.X-Owner = server.identity;
      }
    }
