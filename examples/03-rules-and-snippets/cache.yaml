---
# Rules for what is common, and VCL for the rest.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  backends:
    - name: app
      serviceRef:
        name: site
  rules:
    - name: tracking
      ignoreCookies: ["_ga*"]
      ignoreQueryParameters: ["utm_*"]
    - name: admin
      match:
        pathPrefix: /admin
      pass: true
    - name: images
      match:
        contentType: image/
      ttl: 7d
  vcl:
    snippets:
      vclDeliver: |
        set resp.http.X-Served-By = server.identity;
