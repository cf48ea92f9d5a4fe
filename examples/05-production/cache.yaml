---
# An Ingress, autoscaling, a canary for each VCL change, access logs, and metrics on a port of their own.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  cluster:
    enabled: true
  backends:
    - name: app
      serviceRef:
        name: site
  resources:
    requests:
      cpu: 20m  # enough for a trial; autoscaling aims at 70% of it
    limits:
      memory: 256Mi
  autoscaling:
    enabled: true
    minReplicas: 2
    maxReplicas: 6
  vcl:
    canary:
      enabled: true
      duration: 1m
  ingress:
    enabled: true
    hosts: [www.example.com]
  logging:
    accessLog:
      enabled: true
  monitoring:
    enabled: true
    exporter:
      enabled: true
