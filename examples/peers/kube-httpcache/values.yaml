# Values for kube-httpcache's Helm chart, as input for `shellac convert`.
fullnameOverride: front
replicaCount: 2
image:
  tag: stable
cache:
  backendService: shop-web
  storageSize: 32M
cacheExtraArgs: |
  - -varnish-additional-parameters=default_grace=30,vcc_allow_inline_c=on
  - -signaller-workers=4
extraEnvVars:
  - {name: SITE, value: shop}
vclTemplate: |
  vcl 4.0;
  import directors;

  {{ range .Backends }}
  backend app-{{ .Name }} { .host = "{{ .Host }}"; .port = "{{ .Port }}"; }
  {{- end }}

  sub vcl_init {
    new app = directors.round_robin();
    {{ range .Backends -}}
    app.add_backend(app-{{ .Name }});
    {{ end }}
  }

  sub vcl_recv {
    # The signaller repeats this request to every pod.
    if (req.method == "BAN" && req.http.X-Url) {
      ban("req.url == " + req.http.X-Url);
      return (synth(200, "Banned"));
    }
    set req.backend_hint = app.backend();
  }

  sub vcl_deliver {
    set resp.http.X-Site = "{{ .Env.SITE }}";
  }
