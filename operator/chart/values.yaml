---
# docs/reference/chart.md describes each value.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []
agentImage: ""
varnishImage: ""

replicas: 1
watchNamespaces: []
kinds:
  vinylcache: true
  varnishcluster: true
  website: false
extraKinds: {}
installCRDs: true

website:
  nginxImage: ""
  host: ""
  ingressClassName: ""

workers: 2
batchSize: 20
runTimeout: 120
leaseDuration: 15
logging:
  level: info
  format: json

webhooks:
  enabled: true
  certificate: auto
  issuerRef: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
