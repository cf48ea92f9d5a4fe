# Made by `shellac schema VarnishCluster --format crd`. Change the schema, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: varnishclusters.caching.ibm.com
spec:
  group: caching.ibm.com
  scope: Namespaced
  names:
    kind: VarnishCluster
    listKind: VarnishClusterList
    plural: varnishclusters
    singular: varnishcluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            description: A Varnish cache, as IBM's operator describes it.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              replicas:
                description: The number of pods.
                type: integer
                minimum: 0
                maximum: 1000
                default: 1
              varnish:
                description: The containers.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  image:
                    description: A stock Varnish image, 7.6 or later. The default is the installation's setting, else `docker.io/library/varnish:9.0`.
                    type: string
                  imagePullPolicy:
                    description: For Shellac's containers.
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                  imagePullSecret:
                    description: A Secret for pulling the images.
                    type: string
                  resources:
                    description: For the `varnish` container. Storage is sized from its memory.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      requests:
                        description: What the scheduler reserves.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      limits:
                        description: What the container may use at most.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      claims:
                        description: As in a container.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                  args:
                    description: 'varnishd''s arguments as they are: `-p`, `-s`, `-t`, `-l`, `-h` and `-r`.'
                    type: array
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                  controller:
                    description: The `agent` container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      image:
                        description: 'IBM''s image. Has no effect: Shellac''s own image does this work.'
                        type: string
                      imagePullPolicy:
                        description: 'Its pull policy. Has no effect: varnish.imagePullPolicy holds for every container.'
                        type: string
                      resources:
                        description: Its requests and limits.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          requests:
                            description: What the scheduler reserves.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          limits:
                            description: What the container may use at most.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          claims:
                            description: As in a container.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                  metricsExporter:
                    description: If given, a third container, `exporter`, serves the metrics.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      image:
                        description: 'IBM''s image. Has no effect: Shellac''s own image does this work.'
                        type: string
                      imagePullPolicy:
                        description: 'Its pull policy. Has no effect: varnish.imagePullPolicy holds for every container.'
                        type: string
                      resources:
                        description: Its requests and limits.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          requests:
                            description: What the scheduler reserves.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          limits:
                            description: What the container may use at most.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          claims:
                            description: As in a container.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                  admAuth:
                    description: 'A Secret for varnishadm. Has no effect: each pod makes its own secret, and listens on loopback
                      only.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  envFrom:
                    description: For the `varnish` and `agent` containers.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  extraInitContainers:
                    description: As in a pod, with Shellac's security context as the default.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: Unique in the pod.
                          type: string
                        securityContext:
                          description: Replaces the fields that it gives.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        volumeMounts:
                          description: Of `pod.volumes` and claims; or `shellac-workdir`, read-only, for Varnish's own tools.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name:
                                description: The volume.
                                type: string
                            required:
                            - name
                      required:
                      - name
                  extraVolumeClaimTemplates:
                    description: As in a StatefulSet.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        metadata:
                          description: As in a claim.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                          required:
                          - name
                        spec:
                          description: As in a claim.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - metadata
                      - spec
                  extraVolumes:
                    description: As in a pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: Unique in the pod.
                          type: string
                      required:
                      - name
                  extraVolumeMounts:
                    description: For the `varnish` container.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: One of `pod.volumes` or `volumeClaimTemplates`.
                          type: string
                        mountPath:
                          description: Where it appears.
                          type: string
                      required:
                      - name
                      - mountPath
              vcl:
                description: The VCL. Files whose names end in `.tmpl` are Go templates.
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              backend:
                description: The origin.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  selector:
                    description: The labels of its pods.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  port:
                    description: Their port.
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Only the cluster's own namespace is allowed.
                    type: array
                    items:
                      type: string
                  onlyReady:
                    description: Shellac always leaves out pods that are not ready.
                    type: boolean
                  zoneBalancing:
                    description: Prefer endpoints in the pod's own zone.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type:
                        description: How.
                        type: string
                        enum:
                        - disabled
                        - auto
                        - thresholds
                      thresholds:
                        description: Weights for the type `thresholds`.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            local:
                              description: The weight of an endpoint in this zone.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            remote:
                              description: The weight of any other.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            threshold:
                              description: The percentage of local endpoints.
                              type: integer
                              minimum: 0
                              maximum: 100
                          required:
                          - local
                          - remote
                          - threshold
                required:
                - selector
                - port
              service:
                description: The Service `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  port:
                    description: Its port for HTTP.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  nodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  metricsPort:
                    description: Its port for metrics.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  metricsNodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  controllerMetricsNodePort:
                    description: 'A node port for the controller''s metrics. Has no effect: they are served with Varnish''s,
                      on metricsPort.'
                    type: integer
                    minimum: 1
                    maximum: 65535
                  type:
                    description: Its type.
                    type: string
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                  annotations:
                    description: Its annotations.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                required:
                - port
              updateStrategy:
                description: How pods are replaced when a change needs that.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    description: When you delete them, one after the other, or with a pause between them.
                    type: string
                    enum:
                    - OnDelete
                    - RollingUpdate
                    - DelayedRollingUpdate
                  rollingUpdate:
                    description: For `RollingUpdate`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      partition:
                        description: Pods with a lower number are left as they are.
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                  delayedRollingUpdate:
                    description: For `DelayedRollingUpdate`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      delaySeconds:
                        description: How long a new pod is Ready before the next goes.
                        type: integer
                        minimum: 0
                        maximum: 2147483647
              podDisruptionBudget:
                description: By default one pod at a time may be evicted.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  minAvailable:
                    description: As in a PodDisruptionBudget.
                    x-kubernetes-preserve-unknown-fields: true
                  maxUnavailable:
                    description: Likewise. Give one of the two.
                    x-kubernetes-preserve-unknown-fields: true
                  selector:
                    description: 'The budget''s pods. Has no effect: the budget always covers the cluster''s own pods.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              nodeSelector:
                description: As in a pod.
                type: object
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
              affinity:
                description: As in a pod.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tolerations:
                description: As in a pod.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              priorityClassName:
                description: As in a pod.
                type: string
              monitoring:
                description: Objects for Prometheus and Grafana.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  prometheusServiceMonitor:
                    description: A ServiceMonitor.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      scrapeInterval:
                        description: The time between scrapes, such as `30s`.
                        x-kubernetes-preserve-unknown-fields: true
                  grafanaDashboard:
                    description: A ConfigMap with a Grafana dashboard.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      title:
                        description: The dashboard's title.
                        type: string
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                      labels:
                        description: The ConfigMap's labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      datasourceName:
                        description: The name of Grafana's Prometheus data source.
                        type: string
              haproxySidecar:
                description: 'HAProxy for TLS to the origin. Has no effect: use a VinylCache, whose backends[].tls does this.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              logLevel:
                description: The agent's level.
                type: string
                enum:
                - debug
                - info
                - warn
                - error
                - dpanic
                - panic
                - fatal
              logFormat:
                description: The agent's format.
                type: string
                enum:
                - json
                - console
            required:
            - vcl
            - backend
            - service
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
              phase:
                type: string
              message:
                type: string
              activeVCL:
                type: object
                properties:
                  name:
                    type: string
                  hash:
                    type: string
              runtime:
                type: object
                properties:
                  flavor:
                    type: string
                  version:
                    type: string
                  daemon:
                    type: string
              invalidationURL:
                type: string
              replicas:
                type: integer
              readyReplicas:
                type: integer
              updatedReplicas:
                type: integer
              readyPeers:
                type: integer
              totalPeers:
                type: integer
              selector:
                type: string
              backends:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    healthy:
                      type: boolean
                    message:
                      type: string
              clusterPeers:
                type: array
                items:
                  type: object
                  properties:
                    podName:
                      type: string
                    ready:
                      type: boolean
                    activeVCLHash:
                      type: string
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    lastTransitionTime:
                      type: string
                  required:
                  - type
                  - status
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              operator:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vcl:
                type: object
                properties:
                  version:
                    type: string
                  configMapVersion:
                    type: string
                  availability:
                    type: string
              varnishArgs:
                type: string
              varnishPodsSelector:
                type: string
            default:
              observedGeneration: -1
        required:
        - spec
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Pods
      type: integer
      jsonPath: .status.readyReplicas
    - name: Synced
      type: string
      jsonPath: .status.conditions[?(@.type=="VCLSynced")].status
    - name: VCL
      type: string
      jsonPath: .status.activeVCL.hash
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
