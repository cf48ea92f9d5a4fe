---
# docs/reference/chart.md describes each value.
global:
  imageRegistry: ""
image:
  registry: ""
  repository: ""
  tag: ""
  digest: ""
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
deployTasks:
  configMap: ""
installCRDs: true
rbac:
  aggregateRoles: false

website:
  nginxImage: ""
  host: ""
  ingressClassName: ""

workers: 2
batchSize: 20
upgradesAtOnce: 3
runTimeout: 120
leaseDuration: 15
logging:
  level: info
  format: json

webhooks:
  enabled: true
  certificate: auto
  issuerRef: {}
  port: 9443
metricsPort: 8080
hostNetwork: false

networkPolicy:
  enabled: false
  metricsFrom: []
  webhooksFrom: []
  apiServerTo: []
  apiServerPorts: [443, 6443]
  extraEgress: []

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
platformAssignsIds: false
podSecurityContext: {}
securityContext: {}
commonLabels: {}
podLabels: {}
podAnnotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
