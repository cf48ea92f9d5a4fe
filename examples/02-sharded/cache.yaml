---
# Three pods that share the objects between them, so that each URL is fetched from the origin once.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  replicas: 3
  cluster:
    enabled: true
  resources:
    limits:
      memory: 256Mi  # the storage is sized from this
  backends:
    - name: app
      serviceRef:
        name: site
      probe:
        url: /
