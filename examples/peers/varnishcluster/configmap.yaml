apiVersion: v1
kind: ConfigMap
metadata:
  name: store-files
  annotations:
    VCLVersion: first
data:
  main.vcl: |
    vcl 4.0;
    include "pods.vcl";

    sub vcl_recv {
      set req.backend_hint = pods.backend();
    }

    sub vcl_deliver {
      set resp.http.X-Edition = "first";
    }
  pods.vcl.tmpl: |
    import directors;

    {{ range .Backends -}}
    backend {{ .PodName }} {
      .host = "{{ .IP }}";
      .port = "{{ $.TargetPort }}";
    }
    {{ else -}}
    backend nobody none;
    {{ end }}
    sub vcl_init {
      new pods = directors.random();
      {{- range .Backends }}
      pods.add_backend({{ .PodName }}, {{ .Weight }});
      {{- end }}
    }
