apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  replicas: 3
  cluster:
    enabled: true  # one pod owns each URL, so the site is asked once
  backends:
    - name: site
      serviceRef: {name: site}
      port: 8000
  rules:
    - match: {pathPrefix: /}
      ttl: 1h
