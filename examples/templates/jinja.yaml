# A Jinja template that takes a value from a ConfigMap. An edit of the ConfigMap is live with no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning
data:
  ttl: "300"
---
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: templated
spec:
  backends:
    - name: app
      serviceRef: {name: shop-web}
  vcl:
    values:
      - {name: tuning, configMap: tuning}
    template: |
      vcl 4.1;
      import directors;

      <% for endpoint in backends.app.endpoints %>
      backend << endpoint.name >> { .host = "<< endpoint.address >>"; .port = "<< endpoint.port >>"; }
      <% else %>
      backend nobody none;
      <% endfor %>

      sub vcl_init {
        new app = directors.random();
        <% for endpoint in backends.app.endpoints %>
        app.add_backend(<< endpoint.name >>, << endpoint.weight >>);
        <% endfor %>
      }

      sub vcl_recv {
        set req.backend_hint = app.backend();
      }

      sub vcl_backend_response {
        set beresp.ttl = << values.tuning.ttl | default(120) | int >>s;
        set beresp.http.X-TTL = beresp.ttl;
      }
