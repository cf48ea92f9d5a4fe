apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: varnishclusters.caching.ibm.com
spec:
  group: caching.ibm.com
  names:
    kind: VarnishCluster
    listKind: VarnishClusterList
    plural: varnishclusters
    singular: varnishcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.readyReplicas
      name: Pods
      type: integer
    - jsonPath: .status.conditions[?(@.type=="VCLSynced")].status
      name: Synced
      type: string
    - jsonPath: .status.activeVCL.hash
      name: VCL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            description: A Varnish cache, as IBM's operator describes it.
            properties:
              affinity:
                description: As in a pod.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backend:
                description: The origin.
                properties:
                  namespaces:
                    description: Only the cluster's own namespace is allowed.
                    items:
                      type: string
                    type: array
                  onlyReady:
                    description: Shellac always leaves out pods that are not ready.
                    type: boolean
                  port:
                    description: Their port.
                    x-kubernetes-preserve-unknown-fields: true
                  selector:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: The labels of its pods.
                    type: object
                  zoneBalancing:
                    description: Prefer endpoints in the pod's own zone.
                    properties:
                      thresholds:
                        description: Weights for the type `thresholds`.
                        items:
                          properties:
                            local:
                              description: The weight of an endpoint in this zone.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            remote:
                              description: The weight of any other.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            threshold:
                              description: The percentage of local endpoints.
                              maximum: 100
                              minimum: 0
                              type: integer
                          required:
                          - local
                          - remote
                          - threshold
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      type:
                        description: How.
                        enum:
                        - disabled
                        - auto
                        - thresholds
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - selector
                - port
                type: object
                x-kubernetes-preserve-unknown-fields: true
              logFormat:
                description: The agent's format.
                enum:
                - json
                - console
                type: string
              logLevel:
                description: The agent's level.
                enum:
                - debug
                - info
                - warn
                - error
                - dpanic
                - panic
                - fatal
                type: string
              monitoring:
                description: Objects for Prometheus and Grafana.
                properties:
                  grafanaDashboard:
                    description: A ConfigMap with a Grafana dashboard.
                    properties:
                      datasourceName:
                        description: The name of Grafana's Prometheus data source.
                        type: string
                      enabled:
                        description: Create it.
                        type: boolean
                      labels:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: The ConfigMap's labels.
                        type: object
                      namespace:
                        description: 'Where to create it. Has no effect: it is created
                          beside the cache.'
                        type: string
                      title:
                        description: The dashboard's title.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  prometheusServiceMonitor:
                    description: A ServiceMonitor.
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      labels:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: Its labels.
                        type: object
                      namespace:
                        description: 'Where to create it. Has no effect: it is created
                          beside the cache.'
                        type: string
                      scrapeInterval:
                        description: The time between scrapes, such as `30s`.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodeSelector:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: As in a pod.
                type: object
              podDisruptionBudget:
                description: By default one pod at a time may be evicted.
                properties:
                  maxUnavailable:
                    description: Likewise. Give one of the two.
                    x-kubernetes-preserve-unknown-fields: true
                  minAvailable:
                    description: As in a PodDisruptionBudget.
                    x-kubernetes-preserve-unknown-fields: true
                  selector:
                    description: 'The budget''s pods. Has no effect: the budget always
                      covers the cluster''s own pods.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              priorityClassName:
                description: As in a pod.
                type: string
              replicas:
                default: 1
                description: The number of pods.
                maximum: 1000
                minimum: 0
                type: integer
              service:
                description: The Service `NAME-traffic`.
                properties:
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Its annotations.
                    type: object
                  controllerMetricsNodePort:
                    description: 'A node port for the controller''s metrics. Has no
                      effect: they are served with Varnish''s, on metricsPort.'
                    maximum: 65535
                    minimum: 1
                    type: integer
                  metricsNodePort:
                    description: The node port for that.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  metricsPort:
                    description: Its port for metrics.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  nodePort:
                    description: The node port for that.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  port:
                    description: Its port for HTTP.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  type:
                    description: Its type.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                required:
                - port
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tolerations:
                description: As in a pod.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              updateStrategy:
                description: How pods are replaced when a change needs that.
                properties:
                  delayedRollingUpdate:
                    description: For `DelayedRollingUpdate`.
                    properties:
                      delaySeconds:
                        description: How long a new pod is Ready before the next goes.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rollingUpdate:
                    description: For `RollingUpdate`.
                    properties:
                      partition:
                        description: Pods with a lower number are left as they are.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: When you delete them, one after the other, or with
                      a pause between them.
                    enum:
                    - OnDelete
                    - RollingUpdate
                    - DelayedRollingUpdate
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              varnish:
                description: The containers.
                properties:
                  admAuth:
                    description: 'A Secret for varnishadm. Has no effect: each pod
                      makes its own secret, and listens on loopback only.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  args:
                    description: 'varnishd''s arguments as they are: `-p`, `-s`, `-t`,
                      `-l`, `-h` and `-r`.'
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  controller:
                    description: The `agent` container.
                    properties:
                      image:
                        description: 'IBM''s image. Has no effect: Shellac''s own
                          image does this work.'
                        type: string
                      imagePullPolicy:
                        description: 'Its pull policy. Has no effect: varnish.imagePullPolicy
                          holds for every container.'
                        type: string
                      resources:
                        description: Its requests and limits.
                        properties:
                          claims:
                            description: As in a container.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          limits:
                            description: What the container may use at most.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          requests:
                            description: What the scheduler reserves.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  envFrom:
                    description: For the `varnish` and `agent` containers.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  extraInitContainers:
                    description: As in a pod, with Shellac's security context as the
                      default.
                    items:
                      properties:
                        name:
                          description: Unique in the pod.
                          type: string
                        securityContext:
                          description: Replaces the fields that it gives.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        volumeMounts:
                          description: Of `pod.volumes` and claims; or `shellac-workdir`,
                            read-only, for Varnish's own tools.
                          items:
                            properties:
                              name:
                                description: The volume.
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  extraVolumeClaimTemplates:
                    description: As in a StatefulSet.
                    items:
                      properties:
                        metadata:
                          description: As in a claim.
                          properties:
                            name:
                              description: Its name.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        spec:
                          description: As in a claim.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - metadata
                      - spec
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  extraVolumeMounts:
                    description: For the `varnish` container.
                    items:
                      properties:
                        mountPath:
                          description: Where it appears.
                          type: string
                        name:
                          description: One of `pod.volumes` or `volumeClaimTemplates`.
                          type: string
                      required:
                      - name
                      - mountPath
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  extraVolumes:
                    description: As in a pod.
                    items:
                      properties:
                        name:
                          description: Unique in the pod.
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  image:
                    description: A stock Varnish image, 7.1 or later. The default
                      is the installation's setting, else `varnish:7.7`.
                    type: string
                  imagePullPolicy:
                    description: For Shellac's containers.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecret:
                    description: A Secret for pulling the images.
                    type: string
                  metricsExporter:
                    description: If given, a third container, `exporter`, serves the
                      metrics.
                    properties:
                      image:
                        description: 'IBM''s image. Has no effect: Shellac''s own
                          image does this work.'
                        type: string
                      imagePullPolicy:
                        description: 'Its pull policy. Has no effect: varnish.imagePullPolicy
                          holds for every container.'
                        type: string
                      resources:
                        description: Its requests and limits.
                        properties:
                          claims:
                            description: As in a container.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          limits:
                            description: What the container may use at most.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          requests:
                            description: What the scheduler reserves.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resources:
                    description: For the `varnish` container. Storage is sized from
                      its memory.
                    properties:
                      claims:
                        description: As in a container.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      limits:
                        description: What the container may use at most.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requests:
                        description: What the scheduler reserves.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vcl:
                description: The VCL. Files whose names end in `.tmpl` are Go templates.
                properties:
                  configMapName:
                    description: The ConfigMap. It is created if it is absent.
                    type: string
                  entrypointFileName:
                    description: The first file, without `.tmpl`.
                    type: string
                required:
                - configMapName
                - entrypointFileName
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - vcl
            - backend
            - service
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              activeVCL:
                properties:
                  hash: &id001
                    type: string
                  name: *id001
                type: object
              backends:
                items:
                  properties:
                    healthy: &id002
                      type: boolean
                    message: *id001
                    name: *id001
                  type: object
                type: array
              clusterPeers:
                items:
                  properties:
                    activeVCLHash: *id001
                    podName: *id001
                    ready: *id002
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime: *id001
                    message: *id001
                    observedGeneration: &id003
                      type: integer
                    reason: *id001
                    status: *id001
                    type: *id001
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              message: *id001
              observedGeneration: *id003
              operator:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              phase: *id001
              readyReplicas: *id003
              replicas: *id003
              selector: *id001
              updatedReplicas: *id003
              varnishArgs: *id001
              varnishPodsSelector: *id001
              vcl:
                properties:
                  availability: *id001
                  configMapVersion: *id001
                  version: *id001
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
