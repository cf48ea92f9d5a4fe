apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vinylcaches.vinyl.bluedynamics.eu
spec:
  group: vinyl.bluedynamics.eu
  names:
    kind: VinylCache
    listKind: VinylCacheList
    plural: vinylcaches
    shortNames:
    - vc
    singular: vinylcache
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
            description: A Varnish cache.
            properties:
              agent:
                description: The `agent` container.
                properties:
                  image:
                    description: Replaces the installation's setting.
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
                  tokenRevision:
                    description: Any change of this text replaces the agents' token,
                      with no restart.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              autoscaling:
                description: A HorizontalPodAutoscaler, which then decides the number
                  of pods.
                properties:
                  behavior:
                    description: Likewise. By default, one pod a minute is removed
                      at most.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  enabled:
                    description: Create it.
                    type: boolean
                  maxReplicas:
                    description: The most pods.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  metrics:
                    description: As in a HorizontalPodAutoscaler. Replaces the CPU
                      target.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  minReplicas:
                    description: The fewest pods.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  targetCPUUtilizationPercentage:
                    description: Of `resources.requests.cpu`.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backends:
                description: The origins.
                items:
                  properties:
                    connectionParameters:
                      description: Limits on connections to each endpoint.
                      properties:
                        betweenBytesTimeout:
                          description: How long a response may pause.
                          x-kubernetes-preserve-unknown-fields: true
                        connectTimeout:
                          description: How long connecting may take.
                          x-kubernetes-preserve-unknown-fields: true
                        firstByteTimeout:
                          description: How long the first byte may take.
                          x-kubernetes-preserve-unknown-fields: true
                        idleTimeout:
                          description: How long an idle connection is kept. Varnish
                            has one `backend_idle_timeout` for all backends, so the
                            shortest applies, and a change restarts the pods.
                          x-kubernetes-preserve-unknown-fields: true
                        maxConnections:
                          description: The most connections at one time.
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    director:
                      description: Replaces `spec.director` for this backend.
                      properties:
                        hash:
                          description: For the type `hash`.
                          properties:
                            header:
                              description: The request header to hash.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        shard:
                          description: For the type `shard`.
                          properties:
                            by:
                              description: 'What is hashed: the cache key or the URL.'
                              enum:
                              - HASH
                              - URL
                              type: string
                            healthy:
                              description: Whose health counts, as in vmod_directors.
                              enum:
                              - CHOSEN
                              - ALL
                              type: string
                            rampup:
                              description: How long an endpoint that turned healthy
                                takes to get its full share.
                              x-kubernetes-preserve-unknown-fields: true
                            replicas:
                              description: Points on the ring for each endpoint.
                              maximum: 10000
                              minimum: 1
                              type: integer
                            warmup:
                              description: The share of requests that go to the next
                                endpoint in the ring.
                              maximum: 1
                              minimum: 0
                              type: number
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type:
                          description: The algorithm.
                          enum:
                          - shard
                          - round_robin
                          - random
                          - hash
                          - fallback
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: 'The name of its director in VCL: `NAME.backend()`.'
                      type: string
                    podSelector:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: Every pod in the namespace that has these labels.
                        Needs `port`.
                      type: object
                    port:
                      description: The Service's port, or the pods' for a `podSelector`.
                        Without it, the Service's first port.
                      x-kubernetes-preserve-unknown-fields: true
                    probe:
                      description: Varnish's own health check, beside the endpoint's
                        readiness.
                      properties:
                        expectedResponse:
                          description: The status that passes.
                          maximum: 999
                          minimum: 100
                          type: integer
                        interval:
                          description: The time between probes.
                          x-kubernetes-preserve-unknown-fields: true
                        threshold:
                          description: 'How many of them must pass: 3, or `window`
                            if less.'
                          maximum: 63
                          minimum: 1
                          type: integer
                        timeout:
                          description: How long a probe may take.
                          x-kubernetes-preserve-unknown-fields: true
                        url:
                          description: What to request.
                          type: string
                        window:
                          description: How many of the last probes count.
                          maximum: 63
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    retry:
                      description: 'cloud-vinyl''s count of retries. Has no effect:
                        Shellac retries a fetch that got no answer whenever that is
                        safe.'
                      properties:
                        maxRetries:
                          maximum: 3
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceRef:
                      description: One Service, of any type. Give this, `serviceSelector`
                        or `podSelector`.
                      properties:
                        name:
                          description: The Service's name.
                          type: string
                        namespace:
                          description: Another namespace. The Service must list the
                            cache's namespace in its annotation `shellac.varnish/allowed-namespaces`.
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceSelector:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: Every Service in the namespace that has these labels.
                      type: object
                    weight:
                      description: 'The first backend takes all traffic that no rule
                        or snippet routes, unless several have a weight above 0: those
                        share it. 0 means standby.'
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              cluster:
                description: Sharding between the pods.
                properties:
                  enabled:
                    description: Keep each object on one pod, so that it is fetched
                      once for the whole cache.
                    type: boolean
                  hotCopies:
                    description: Copies of other pods' popular objects.
                    properties:
                      size:
                        description: Their memory on each pod; 0 for none. By default
                          a tenth of the malloc storage.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  peerRouting:
                    description: How.
                    properties:
                      type:
                        description: The algorithm.
                        enum:
                        - shard
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  retry:
                    description: 'cloud-vinyl''s count of retries. Has no effect:
                      Shellac retries a fetch that got no answer whenever that is
                      safe.'
                    properties:
                      maxRetries:
                        maximum: 3
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              debounce:
                description: Endpoint changes.
                properties:
                  duration:
                    description: How long to collect them.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              director:
                description: How each backend chooses among its endpoints.
                properties:
                  hash:
                    description: For the type `hash`.
                    properties:
                      header:
                        description: The request header to hash.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  shard:
                    description: For the type `shard`.
                    properties:
                      by:
                        description: 'What is hashed: the cache key or the URL.'
                        enum:
                        - HASH
                        - URL
                        type: string
                      healthy:
                        description: Whose health counts, as in vmod_directors.
                        enum:
                        - CHOSEN
                        - ALL
                        type: string
                      rampup:
                        description: How long an endpoint that turned healthy takes
                          to get its full share.
                        x-kubernetes-preserve-unknown-fields: true
                      replicas:
                        description: Points on the ring for each endpoint.
                        maximum: 10000
                        minimum: 1
                        type: integer
                      warmup:
                        description: The share of requests that go to the next endpoint
                          in the ring.
                        maximum: 1
                        minimum: 0
                        type: number
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: The algorithm.
                    enum:
                    - shard
                    - round_robin
                    - random
                    - hash
                    - fallback
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              drain:
                description: How a pod stops.
                properties:
                  delay:
                    description: How long it still takes new connections.
                    x-kubernetes-preserve-unknown-fields: true
                  timeout:
                    description: How long requests in flight then have to finish.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              esi:
                description: Edge Side Includes.
                properties:
                  enabled:
                    description: Process responses that ask for it.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              httpRoute:
                description: A Gateway API route to `NAME-traffic`.
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  hostnames:
                    description: As in an HTTPRoute.
                    items:
                      type: string
                    type: array
                  parentRefs:
                    description: The Gateways, as in an HTTPRoute. Required.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: A stock Varnish image, 7.1 or later. The default is the
                  installation's setting, else `varnish:7.7`.
                type: string
              imagePullPolicy:
                description: For Shellac's containers.
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              ingress:
                description: An Ingress in front of `NAME-traffic`.
                properties:
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Its annotations.
                    type: object
                  className:
                    description: Its `ingressClassName`.
                    type: string
                  enabled:
                    description: Create it.
                    type: boolean
                  hosts:
                    description: Its hosts. Empty means any.
                    items:
                      type: string
                    type: array
                  tls:
                    description: As in an Ingress.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              invalidation:
                description: What `NAME-invalidation` accepts.
                properties:
                  ban:
                    description: Bans by expression.
                    properties:
                      allowedSources:
                        description: Who may send it. Empty means every private address.
                        items:
                          type: string
                        type: array
                      enabled:
                        description: Accept them.
                        type: boolean
                      rateLimitPerMinute:
                        description: Bans past this get 429. 0 means no limit.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  broadcast:
                    description: Repeat any other request to every pod, for VCL that
                      invalidates by itself.
                    properties:
                      allowedSources:
                        description: Who may send it. Empty means every private address.
                        items:
                          type: string
                        type: array
                      enabled:
                        description: Turns it on.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  hosts:
                    description: The site's hosts, for clients that send the proxy's
                      name as Host.
                    items:
                      type: string
                    type: array
                  profiles:
                    description: The clients whose requests are understood.
                    items:
                      enum:
                      - plone
                      - wagtail
                      - magento
                      - fos
                      - drupal
                      - shopware
                      - api-platform
                      - wordpress
                      - typo3
                      type: string
                    type: array
                  purge:
                    description: '`PURGE /path`.'
                    properties:
                      allowedSources:
                        description: Who may send it. Empty means every private address.
                        items:
                          type: string
                        type: array
                      enabled:
                        description: Accept it.
                        type: boolean
                      soft:
                        description: Expire the object and keep it for grace, instead
                          of removing it.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rateLimitPerMinute:
                    description: Requests of any kind past this get 429. 0 means no
                      limit.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  tokenSecretRef:
                    description: Demand this Bearer token.
                    properties:
                      key:
                        description: Its key.
                        type: string
                      name:
                        description: The Secret.
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  viaTraffic:
                    description: Accept invalidations on `NAME-traffic` too.
                    properties:
                      allowedSources:
                        description: Who may send them. Required.
                        items:
                          type: string
                        type: array
                      enabled:
                        description: Turns it on.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  xkey:
                    description: Purges by surrogate key.
                    properties:
                      allowedSources:
                        description: Who may send it. Empty means every private address.
                        items:
                          type: string
                        type: array
                      enabled:
                        description: Accept them.
                        type: boolean
                      softPurge:
                        description: Expire the objects and keep them for grace, instead
                          of removing them.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              logging:
                description: Logs go to each container's output.
                properties:
                  accessLog:
                    description: A container `access-log` that runs varnishncsa.
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      format:
                        description: As for `varnishncsa -F`.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  format:
                    description: The agent's format.
                    enum:
                    - json
                    - text
                    type: string
                  level:
                    description: The agent's level.
                    enum:
                    - debug
                    - info
                    - warning
                    - error
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              monitoring:
                description: Metrics are always served. These fields add objects for
                  Prometheus and Grafana.
                properties:
                  dashboard:
                    description: A ConfigMap with a Grafana dashboard.
                    properties:
                      datasource:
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
                  enabled:
                    description: The default of `serviceMonitor.enabled`.
                    type: boolean
                  exporter:
                    description: A third container, `exporter`, that serves the metrics
                      on a port of its own.
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      image:
                        description: 'Another exporter. Has no effect: the agent''s
                          image serves the same metrics.'
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      port:
                        description: Its port.
                        maximum: 65535
                        minimum: 1
                        type: integer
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
                  port:
                    description: Where the agent serves `/metrics`.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  prometheusRules:
                    description: Alerts.
                    properties:
                      enabled:
                        description: Create them.
                        type: boolean
                      labels:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: Their labels.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceMonitor:
                    description: A ServiceMonitor.
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      interval:
                        description: The time between scrapes.
                        x-kubernetes-preserve-unknown-fields: true
                      labels:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: Its labels.
                        type: object
                      namespace:
                        description: 'Where to create it. Has no effect: it is created
                          beside the cache.'
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              networkPolicy:
                description: Who may connect to the pods. Their ports for each other
                  are closed to everyone else.
                properties:
                  agentFrom:
                    description: Likewise for metrics and the agent's API. Include
                      the operator.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  enabled:
                    description: Create the policies.
                    type: boolean
                  invalidationFrom:
                    description: Likewise for invalidations. Empty means every pod
                      in the cluster.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  trafficFrom:
                    description: Peers, as in a NetworkPolicy, for traffic. Empty
                      means anyone.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              paused:
                description: Change nothing until this is false again. The pods go
                  on following endpoints.
                type: boolean
              pod:
                description: Passed on to the pods. A change restarts them, one at
                  a time.
                properties:
                  affinity:
                    description: As in a pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: As in a pod.
                    type: object
                  env:
                    description: For the `varnish` and `agent` containers, and so
                      for templates.
                    items:
                      properties:
                        name:
                          description: The variable.
                          type: string
                        value:
                          description: Its value.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  envFrom:
                    description: Likewise.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  imagePullSecrets:
                    description: As in a pod.
                    items:
                      properties:
                        name:
                          description: The Secret.
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  initContainers:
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
                  labels:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: As in a pod.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: As in a pod.
                    type: object
                  priorityClassName:
                    description: As in a pod.
                    type: string
                  sidecars:
                    description: More containers, with Shellac's security context
                      as the default.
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
                  tolerations:
                    description: As in a pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: Replaces the default, which prefers different nodes
                      and zones.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumeMounts:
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
                  volumes:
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podDisruptionBudget:
                description: By default one pod at a time may be evicted.
                properties:
                  enabled:
                    description: Create the budget.
                    type: boolean
                  maxUnavailable:
                    description: Likewise. Give one of the two.
                    x-kubernetes-preserve-unknown-fields: true
                  minAvailable:
                    description: As in a PodDisruptionBudget.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              preset:
                description: Cookie and query handling, and invalidation, for one
                  application.
                enum:
                - plone
                - magento
                - drupal
                - wordpress
                - api
                type: string
              proxyProtocol:
                description: A second listener that speaks the PROXY protocol.
                properties:
                  enabled:
                    description: Turns it on.
                    type: boolean
                  port:
                    description: Its port, on the pod and the Service.
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              replicas:
                default: 1
                description: The number of pods. Not used with `autoscaling`.
                maximum: 1000
                minimum: 0
                type: integer
              resources:
                description: For the `varnish` container. Storage is sized from its
                  memory.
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
              retry:
                description: How an agent retries a load that failed for a passing
                  reason.
                properties:
                  backoffBase:
                    description: The first pause.
                    x-kubernetes-preserve-unknown-fields: true
                  backoffMax:
                    description: The longest pause.
                    x-kubernetes-preserve-unknown-fields: true
                  maxAttempts:
                    description: Attempts before the failure is reported.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rules:
                description: What to cache and for how long. Every rule that matches
                  applies, in order.
                items:
                  properties:
                    backend:
                      description: The name of the backend that serves these.
                      type: string
                    grace:
                      description: How long after that it may be served stale.
                      x-kubernetes-preserve-unknown-fields: true
                    ignoreCookies:
                      description: Cookies to remove from the request. `*` is a wildcard.
                      items:
                        type: string
                      type: array
                    ignoreQueryParameters:
                      description: Query parameters to remove. `*` is a wildcard.
                      items:
                        type: string
                      type: array
                    keepCookies:
                      description: Remove every cookie but these. `*` is a wildcard.
                      items:
                        type: string
                      type: array
                    match:
                      description: All that is given must hold. An empty match holds
                        for every request.
                      properties:
                        contentType:
                          description: The start of the response's Content-Type. Only
                            with `ttl`, `grace` or `pass`.
                          type: string
                        cookie:
                          description: A cookie that the request has. `*` is a wildcard.
                          type: string
                        host:
                          description: A host, or `*.suffix`.
                          type: string
                        pathPrefix:
                          description: The start of the path.
                          type: string
                        pathRegex:
                          description: A regular expression (PCRE) for the path.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Labels the rule in the VCL and in `shellac explain`.
                      type: string
                    pass:
                      description: Never cache these.
                      type: boolean
                    ttl:
                      description: How long a response stays fresh.
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              service:
                description: The Service `NAME-traffic`.
                properties:
                  annotations:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Its annotations.
                    type: object
                  metricsNodePort:
                    description: The node port for that.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  metricsPort:
                    description: Also offer the metrics, on this port.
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: Where objects are kept. By default, memory sized from
                  `resources`.
                items:
                  properties:
                    name:
                      description: Its name in VCL. `Transient` sizes Varnish's storage
                        for passing objects.
                      type: string
                    path:
                      description: The file.
                      type: string
                    size:
                      description: Required for a file. Memory with no size shares
                        what is left.
                      x-kubernetes-preserve-unknown-fields: true
                    type:
                      description: Memory, or a file.
                      enum:
                      - malloc
                      - file
                      type: string
                  required:
                  - name
                  - type
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tracing:
                description: 'cloud-vinyl''s tracer. Has no effect: Shellac exports
                  no traces.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                    description: One after the other, with a pause between them, or
                      when you delete them.
                    enum:
                    - RollingUpdate
                    - DelayedRollingUpdate
                    - OnDelete
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              varnishArgs:
                description: 'varnishd''s arguments as they are: `-p`, `-s`, `-t`,
                  `-l`, `-h` and `-r`.'
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              varnishParameters:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: varnishd's parameters. Those that can run code are refused.
                type: object
              vcl:
                description: 'Your own VCL: one of `snippets`, `fullOverride`, `template`
                  and `configMap`.'
                properties:
                  canary:
                    description: Try a change on one pod first, and take it back if
                      that pod's errors rise.
                    properties:
                      duration:
                        description: How long the pod is watched.
                        x-kubernetes-preserve-unknown-fields: true
                      enabled:
                        description: Turns it on.
                        type: boolean
                      maxErrorRatio:
                        description: How far the pod's share of failed requests may
                          rise above the other pods'.
                        maximum: 1
                        minimum: 0
                        type: number
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  configMap:
                    description: VCL and templates in several files.
                    properties:
                      entrypoint:
                        description: The key to start from.
                        type: string
                      name:
                        description: A ConfigMap in the cache's namespace.
                        type: string
                    required:
                    - name
                    - entrypoint
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  delimiters:
                    description: What encloses a template's expressions. Detected
                      when absent.
                    properties:
                      left:
                        description: The left one.
                        type: string
                      right:
                        description: The right one.
                        type: string
                    required:
                    - left
                    - right
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  dialect:
                    description: Whose data a Go template expects. Detected when absent.
                    enum:
                    - k8s-httpcache-legacy
                    - k8s-httpcache
                    - kube-httpcache
                    - ibm
                    type: string
                  fullOverride:
                    description: The whole VCL, as it is.
                    type: string
                  snippets:
                    description: VCL that runs inside the generated subroutines.
                    properties:
                      header:
                        description: 'At the top of the file: imports, ACLs and subroutines.'
                        type: string
                      vclBackendError:
                        description: Runs in `vcl_backend_error`.
                        type: string
                      vclBackendFetch:
                        description: Runs in `vcl_backend_fetch`.
                        type: string
                      vclBackendResponse:
                        description: Runs in `vcl_backend_response`.
                        type: string
                      vclDeliver:
                        description: Runs in `vcl_deliver`.
                        type: string
                      vclFini:
                        description: Runs in `vcl_fini`.
                        type: string
                      vclHash:
                        description: Runs in `vcl_hash`.
                        type: string
                      vclHit:
                        description: Runs in `vcl_hit`.
                        type: string
                      vclInit:
                        description: Runs in `vcl_init`.
                        type: string
                      vclMiss:
                        description: Runs in `vcl_miss`.
                        type: string
                      vclPass:
                        description: Runs in `vcl_pass`.
                        type: string
                      vclPipe:
                        description: Runs in `vcl_pipe`.
                        type: string
                      vclPurge:
                        description: Runs in `vcl_purge`.
                        type: string
                      vclRecv:
                        description: Runs in `vcl_recv`.
                        type: string
                      vclSynth:
                        description: Runs in `vcl_synth`.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  syntax:
                    description: The templates' language. Detected when absent.
                    enum:
                    - jinja
                    - go
                    type: string
                  template:
                    description: A template for the whole VCL.
                    type: string
                  values:
                    description: Data for templates. Each entry gives one of `configMap`,
                      `secret` and `file`.
                    items:
                      properties:
                        configMap:
                          description: A ConfigMap. Each key's value is read as YAML.
                          type: string
                        file:
                          description: A YAML file under one of `pod.volumeMounts`.
                          type: string
                        name:
                          description: Its name in templates.
                          type: string
                        secret:
                          description: A Secret, likewise.
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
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
              warmup:
                description: What a new pod loads before it is Ready.
                properties:
                  fromPeers:
                    description: Take its share of the objects from the other pods.
                    type: boolean
                  timeout:
                    description: How long that may take.
                    x-kubernetes-preserve-unknown-fields: true
                  urls:
                    description: URLs to request.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zoneRouting:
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
