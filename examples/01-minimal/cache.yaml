---
# The least that works: one pod in front of the Service `site`.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  backends:
    - name: app
      serviceRef:
        name: site
