# Made by `shellac schema VinylCache --format crd`. Change the schema, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vinylcaches.vinyl.bluedynamics.eu
spec:
  group: vinyl.bluedynamics.eu
  scope: Namespaced
  names:
    kind: VinylCache
    listKind: VinylCacheList
    plural: vinylcaches
    singular: vinylcache
    shortNames:
    - vc
  versions:
  - name: v1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            description: A Varnish cache.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              replicas:
                description: The number of pods. Not used with `autoscaling`.
                type: integer
                minimum: 0
                maximum: 1000
                default: 1
              image:
                description: A stock Varnish image, 7.6 or later. The default is the installation's setting, else `docker.io/library/varnish:9.0`.
                type: string
              flavor:
                description: Varnish, or its fork Vinyl Cache. It chooses the image unless `image` does.
                type: string
                enum:
                - varnish
                - vinyl
              version:
                description: The release, such as `9.1.0`. Likewise.
                x-kubernetes-preserve-unknown-fields: true
              imagePullPolicy:
                description: For Shellac's containers.
                type: string
                enum:
                - Always
                - IfNotPresent
                - Never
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
              paused:
                description: Change nothing until this is false again. The pods go on following endpoints.
                type: boolean
              backends:
                description: The origins.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: 'The name of its director in VCL: `NAME.backend()`. It may hold `-` only with a template.'
                      type: string
                    serviceRef:
                      description: One Service, of any type. Give this, `serviceSelector` or `podSelector`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The Service's name.
                          type: string
                        namespace:
                          description: Another namespace. The Service must list the cache's namespace in its annotation `shellac.varnish/allowed-namespaces`.
                          type: string
                      required:
                      - name
                    serviceSelector:
                      description: Every Service in the namespace that has these labels.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    podSelector:
                      description: Every pod in the namespace that has these labels. Needs `port`.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    port:
                      description: The Service's port, or the pods' for a `podSelector`. By default `http`, or with `tls`
                        `https` or 443; else the first.
                      x-kubernetes-preserve-unknown-fields: true
                    weight:
                      description: 'The first backend takes all traffic that no rule or snippet routes, unless several have
                        a weight above 0: those share it. 0 means standby.'
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                    director:
                      description: Replaces `spec.director` for this backend.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        type:
                          description: The algorithm.
                          type: string
                          enum:
                          - shard
                          - round_robin
                          - random
                          - hash
                          - fallback
                        shard:
                          description: For the type `shard`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            warmup:
                              description: The share of requests that go to the next endpoint in the ring.
                              type: number
                              minimum: 0
                              maximum: 1
                            rampup:
                              description: How long an endpoint that turned healthy takes to get its full share.
                              x-kubernetes-preserve-unknown-fields: true
                            replicas:
                              description: Points on the ring for each endpoint.
                              type: integer
                              minimum: 1
                              maximum: 10000
                            by:
                              description: 'What is hashed: the cache key or the URL.'
                              type: string
                              enum:
                              - HASH
                              - URL
                            healthy:
                              description: Whose health counts, as in vmod_directors.
                              type: string
                              enum:
                              - CHOSEN
                              - ALL
                        hash:
                          description: For the type `hash`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            header:
                              description: The request header to hash.
                              type: string
                    probe:
                      description: Varnish's own health check, beside the endpoint's readiness.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        url:
                          description: What to request.
                          type: string
                        interval:
                          description: The time between probes.
                          x-kubernetes-preserve-unknown-fields: true
                        timeout:
                          description: How long a probe may take.
                          x-kubernetes-preserve-unknown-fields: true
                        window:
                          description: How many of the last probes count.
                          type: integer
                          minimum: 1
                          maximum: 63
                        threshold:
                          description: 'How many of them must pass: 3, or `window` if less.'
                          type: integer
                          minimum: 1
                          maximum: 63
                        expectedResponse:
                          description: The status that passes.
                          type: integer
                          minimum: 100
                          maximum: 999
                    connectionParameters:
                      description: Limits on connections to each endpoint.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        connectTimeout:
                          description: How long connecting may take.
                          x-kubernetes-preserve-unknown-fields: true
                        firstByteTimeout:
                          description: How long the first byte may take.
                          x-kubernetes-preserve-unknown-fields: true
                        betweenBytesTimeout:
                          description: How long a response may pause.
                          x-kubernetes-preserve-unknown-fields: true
                        idleTimeout:
                          description: 'How long an idle connection is kept: 1s by default, and less than the origin keeps
                            it. Varnish has one `backend_idle_timeout`, so the shortest of all backends applies, and a change
                            restarts the pods.'
                          x-kubernetes-preserve-unknown-fields: true
                        maxConnections:
                          description: The most connections from each pod at one time. Further requests wait for up to 10
                            s.
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                    retry:
                      description: Further tries of a fetch that got no response.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        maxRetries:
                          description: 'How many, each on another endpoint if there is one: 2 by default. Writes get none.'
                          type: integer
                          minimum: 0
                          maximum: 3
                    purgeOnRelease:
                      description: When a rollout of its pods ends, purge its pages, but for `immutable` ones. True by default
                        with `nextjs`.
                      type: boolean
                    hostHeader:
                      description: The `Host` that this origin gets, in place of the client's.
                      type: string
                    tls:
                      description: HTTPS to this origin.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        enabled:
                          description: Use it, and verify the origin's certificate.
                          type: boolean
                        serverName:
                          description: The name that is sent as SNI, and that the certificate must have. By default `hostHeader`,
                            else the Service's `externalName`, else `SERVICE.NAMESPACE.svc`.
                          type: string
                        caSecretRef:
                          description: The authorities to trust, in place of the public ones.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: A Secret with the key `ca.crt`.
                              type: string
                          required:
                          - name
                  required:
                  - name
              director:
                description: How each backend chooses among its endpoints.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    description: The algorithm.
                    type: string
                    enum:
                    - shard
                    - round_robin
                    - random
                    - hash
                    - fallback
                  shard:
                    description: For the type `shard`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      warmup:
                        description: The share of requests that go to the next endpoint in the ring.
                        type: number
                        minimum: 0
                        maximum: 1
                      rampup:
                        description: How long an endpoint that turned healthy takes to get its full share.
                        x-kubernetes-preserve-unknown-fields: true
                      replicas:
                        description: Points on the ring for each endpoint.
                        type: integer
                        minimum: 1
                        maximum: 10000
                      by:
                        description: 'What is hashed: the cache key or the URL.'
                        type: string
                        enum:
                        - HASH
                        - URL
                      healthy:
                        description: Whose health counts, as in vmod_directors.
                        type: string
                        enum:
                        - CHOSEN
                        - ALL
                  hash:
                    description: For the type `hash`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      header:
                        description: The request header to hash.
                        type: string
              cluster:
                description: Sharding between the pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Keep each object on one pod, so that it is fetched once for the whole cache.
                    type: boolean
                  peerRouting:
                    description: How.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type:
                        description: The algorithm.
                        type: string
                        enum:
                        - shard
                  hotCopies:
                    description: Copies of other pods' popular objects.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      size:
                        description: Their memory on each pod; 0 for none. By default a tenth of the malloc storage.
                        x-kubernetes-preserve-unknown-fields: true
                  retry:
                    description: Further tries of a fetch that got no response.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      maxRetries:
                        description: 'How many, when a page''s owner is silent: 1 by default. The last goes to the origin,
                          so with 0 the request fails.'
                        type: integer
                        minimum: 0
                        maximum: 3
              storage:
                description: Where objects are kept. By default, memory sized from `resources`.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: Its name in VCL. `Transient` sizes Varnish's storage for passing objects.
                      type: string
                    type:
                      description: Memory, or a file.
                      type: string
                      enum:
                      - malloc
                      - file
                    size:
                      description: Required for a file. Memory with no size shares what is left.
                      x-kubernetes-preserve-unknown-fields: true
                    path:
                      description: The file. By default it gets an emptyDir, and the pod asks for that much of the node's
                        disk.
                      type: string
                  required:
                  - name
                  - type
              volumeClaimTemplates:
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
              persistentVolumeClaimRetentionPolicy:
                description: What becomes of the claims of `volumeClaimTemplates`, as in a StatefulSet.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  whenDeleted:
                    description: When the cache is removed.
                    type: string
                    enum:
                    - Retain
                    - Delete
                  whenScaled:
                    description: When a scale-down removes their pod.
                    type: string
                    enum:
                    - Retain
                    - Delete
              varnishParameters:
                description: varnishd's parameters. Those that can run code are refused.
                type: object
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
              varnishArgs:
                description: 'varnishd''s arguments as they are: `-p`, `-s`, `-t`, `-l`, `-h` and `-r`.'
                type: array
                items:
                  x-kubernetes-preserve-unknown-fields: true
              preset:
                description: Cookie and query handling, and invalidation, for one application.
                type: string
                enum:
                - plone
                - magento
                - drupal
                - wordpress
                - nextjs
                - django
                - mediawiki
                - shopware
                - api
              plone:
                description: 'With `preset: plone`: serves one site at `/`, through Zope''s VirtualHostMonster.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  site:
                    description: The site's id or path in Zope, such as `Plone`.
                    type: string
                  backends:
                    description: 'The backends that are Zope, if others are not, such as Volto. Default: all.'
                    type: array
                    items:
                      type: string
                required:
                - site
              rules:
                description: What to do with which requests. Every rule that matches applies, in order.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: Labels the rule in `shellac explain`.
                      type: string
                    match:
                      description: All that is given must hold. An empty match holds for every request.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        host:
                          description: A host, or `*.suffix`.
                          type: string
                        path:
                          description: The whole path.
                          type: string
                        pathPrefix:
                          description: The start of the path.
                          type: string
                        pathRegex:
                          description: A regular expression (PCRE) for the path.
                          type: string
                        cookie:
                          description: A cookie that the request has. `*` is a wildcard.
                          type: string
                        scheme:
                          description: How the client connected, by `X-Forwarded-Proto`.
                          type: string
                          enum:
                          - http
                          - https
                        methods:
                          description: Any of these methods.
                          type: array
                          items:
                            type: string
                        header:
                          description: A header that the request has.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                          required:
                          - name
                        query:
                          description: Query parameters that the request has.
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name. `*` is a wildcard.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                            value:
                              description: Its whole value, decoded.
                              x-kubernetes-preserve-unknown-fields: true
                        crawler:
                          description: Its `User-Agent` is that of a known crawler.
                          type: string
                          enum:
                          - ai
                          - search
                          - any
                        clientAddresses:
                          description: Any of these ranges has the client's address. See `trustedProxies`.
                          type: array
                          items:
                            type: string
                        contentType:
                          description: The start of the response's Content-Type.
                          type: string
                        statuses:
                          description: The response has any of these statuses.
                          type: array
                          items:
                            type: integer
                            minimum: 200
                            maximum: 599
                    unless:
                      description: The rule does not apply if all that is given here holds.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        host:
                          description: A host, or `*.suffix`.
                          type: string
                        path:
                          description: The whole path.
                          type: string
                        pathPrefix:
                          description: The start of the path.
                          type: string
                        pathRegex:
                          description: A regular expression (PCRE) for the path.
                          type: string
                        cookie:
                          description: A cookie that the request has. `*` is a wildcard.
                          type: string
                        scheme:
                          description: How the client connected, by `X-Forwarded-Proto`.
                          type: string
                          enum:
                          - http
                          - https
                        methods:
                          description: Any of these methods.
                          type: array
                          items:
                            type: string
                        header:
                          description: A header that the request has.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                          required:
                          - name
                        query:
                          description: Query parameters that the request has.
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name. `*` is a wildcard.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                            value:
                              description: Its whole value, decoded.
                              x-kubernetes-preserve-unknown-fields: true
                        crawler:
                          description: Its `User-Agent` is that of a known crawler.
                          type: string
                          enum:
                          - ai
                          - search
                          - any
                        clientAddresses:
                          description: Any of these ranges has the client's address. See `trustedProxies`.
                          type: array
                          items:
                            type: string
                    deny:
                      description: Answer with this status, and ask no origin.
                      type: integer
                      minimum: 400
                      maximum: 599
                    redirect:
                      description: Answer with a redirect to the request's URL, with the given parts replaced.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        scheme:
                          description: The new scheme.
                          type: string
                          enum:
                          - http
                          - https
                        host:
                          description: The new host.
                          type: string
                        path:
                          description: The new path, where `$1` to `$9` are the groups of `match.pathRegex`.
                          type: string
                        pathPrefix:
                          description: Replaces the start of the path that `match.pathPrefix` matched.
                          type: string
                        keepQuery:
                          description: Keep the request's query. By default it is kept unless `path` has one.
                          type: boolean
                        status:
                          description: 301, 302, 303, 307 or 308.
                          type: integer
                          minimum: 301
                          maximum: 308
                    basicAuth:
                      description: Ask for a password. The pages are still cached.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        secretRef:
                          description: The pods follow its changes.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: A Secret with `username` and `password`.
                              type: string
                          required:
                          - name
                      required:
                      - secretRef
                    rewrite:
                      description: The path that the origin gets. Purges name the public one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        path:
                          description: The new path, where `$1` to `$9` are the groups of `match.pathRegex`.
                          type: string
                        pathPrefix:
                          description: Replaces `match.pathPrefix`, or else the first `/`.
                          type: string
                    timeout:
                      description: How long the origin may take for the first byte, and may pause.
                      x-kubernetes-preserve-unknown-fields: true
                    rateLimit:
                      description: Limit the requests that reach an origin, over all pods. The rest get 429.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        requests:
                          description: This many, which may come in one burst.
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                        per:
                          description: In this time.
                          x-kubernetes-preserve-unknown-fields: true
                        by:
                          description: A budget for each client address, by default, or one for all.
                          type: string
                          enum:
                          - address
                          - rule
                        dryRun:
                          description: Only count the requests that are over the limit.
                          type: boolean
                      required:
                      - requests
                      - per
                    backend:
                      description: The name of the backend that serves these.
                      type: string
                    preset:
                      description: Use this preset in place of `spec.preset`.
                      type: string
                      enum:
                      - plone
                      - magento
                      - drupal
                      - wordpress
                      - nextjs
                      - django
                      - mediawiki
                      - shopware
                      - api
                    plone:
                      description: 'With `preset: plone`: replaces `spec.plone`.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        site:
                          description: The site's id or path in Zope, such as `Plone`.
                          type: string
                        backends:
                          description: 'The backends that are Zope, if others are not, such as Volto. Default: all.'
                          type: array
                          items:
                            type: string
                      required:
                      - site
                    ignoreCookies:
                      description: Cookies to remove from the request. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    keepCookies:
                      description: Remove every cookie but these. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    ignoreQueryParameters:
                      description: Query parameters to remove. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    keepQueryParameters:
                      description: Remove every query parameter but these. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    sortQuery:
                      description: Sort the query's parameters, so that their order makes no other page.
                      type: boolean
                    languages:
                      description: Reduce `Accept-Language` to the best of these. The first is for those who accept none.
                      type: array
                      items:
                        type: string
                    varyByCookies:
                      description: Store a page for each value of these cookies. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    varyByHeaders:
                      description: Store a page for each value of these headers.
                      type: array
                      items:
                        type: string
                    varyByContext:
                      description: Share pages within a context, such as a customer group, that the origin names in each response.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        cookie:
                          description: The cookie that has the context. Give this or `header`.
                          type: string
                        header:
                          description: The header that has it, in requests and in responses.
                          type: string
                        regex:
                          description: What a whole context looks like, if nobody can guess it. Others are passed.
                          type: string
                        sessionCookies:
                          description: Cookies that a fetch carries, though they are not in the key. `*` is a wildcard.
                          type: array
                          items:
                            type: string
                        authorization:
                          description: Likewise `Authorization`, if the request has a context.
                          type: boolean
                    ignoreIdentityHeaders:
                      description: These headers do not say who the visitor is, so a request with them may fill the cache.
                        The origin gets them.
                      type: array
                      items:
                        type: string
                    requestHeaders:
                      description: Changes to the request.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        remove:
                          description: Headers to remove.
                          type: array
                          items:
                            type: string
                        set:
                          description: Headers to set, in place of any of that name.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    pass:
                      description: Never cache these.
                      type: boolean
                    ttl:
                      description: How long a response stays fresh, whatever the origin says.
                      x-kubernetes-preserve-unknown-fields: true
                    defaultTtl:
                      description: How long a response stays fresh if the origin gives no lifetime.
                      x-kubernetes-preserve-unknown-fields: true
                    grace:
                      description: How long after that it may be served stale.
                      x-kubernetes-preserve-unknown-fields: true
                    ignoreSetCookies:
                      description: Remove the origin's `Set-Cookie` for these cookies, unless the request is passed. `*` is
                        a wildcard.
                      type: array
                      items:
                        type: string
                    compress:
                      description: Compress text with gzip, if the origin has not.
                      type: boolean
                    responseHeaders:
                      description: Changes to the response, also to one that Shellac makes.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        remove:
                          description: Headers to remove.
                          type: array
                          items:
                            type: string
                        set:
                          description: Headers to set, in place of any of that name.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
              trustedProxies:
                description: The proxies in front of the cache, whose `X-Forwarded-For` gives the client's address. Without
                  them, that is the address of the connection.
                type: array
                items:
                  type: string
              tls:
                description: HTTPS and HTTP/2 for clients, and the HAProxy container `tls`, which `backends[].tls` uses too.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  secretName:
                    description: A Secret with `tls.crt` and `tls.key`. The pods follow its changes.
                    type: string
                  port:
                    description: The port for HTTPS on `NAME-traffic`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  nodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  image:
                    description: A stock HAProxy image, 2.8 or later. The default is `docker.io/library/haproxy:3.2`.
                    type: string
                  resources:
                    description: The container's requests and limits.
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
              cacheStatus:
                description: The response header `Cache-Status`, which says what the cache did.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Send it.
                    type: boolean
                  showPods:
                    description: Name the pods that handled the request.
                    type: boolean
              stale:
                description: Serving expired pages while the origin is unreachable, times out or answers 5xx.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  ifError:
                    description: 'How long after its expiry a page is kept for that: 24h by default. A response''s own `stale-if-error`
                      takes precedence.'
                    x-kubernetes-preserve-unknown-fields: true
                  overrideOrigin:
                    description: Also keep responses that forbid stale use with `must-revalidate`, `proxy-revalidate` or `s-maxage`.
                      True by default if you set `ifError` or a preset other than `api`.
                    type: boolean
                  timeout:
                    description: 'How long a visitor waits for the origin when there is an expired page to serve: 5s by default.'
                    x-kubernetes-preserve-unknown-fields: true
              errorPage:
                description: What visitors get when the origin fails and nothing is cached.
                type: string
              maintenance:
                description: What `shellac maintenance on` does.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  page:
                    description: What visitors get for a page that is not cached. By default `errorPage`.
                    type: string
                  allowedSources:
                    description: Clients whose requests all go to the origin meanwhile.
                    type: array
                    items:
                      type: string
              esi:
                description: Edge Side Includes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Process responses that ask for it.
                    type: boolean
              vcl:
                description: 'Your own VCL: one of `snippets`, `fullOverride`, `template` and `configMap`.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  snippets:
                    description: VCL that runs inside the generated subroutines.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      header:
                        description: 'At the top of the file: imports, ACLs and subroutines.'
                        type: string
                      vclInit:
                        description: Runs in `vcl_init`.
                        type: string
                      vclRecv:
                        description: Runs in `vcl_recv`.
                        type: string
                      vclHash:
                        description: Runs in `vcl_hash`.
                        type: string
                      vclHit:
                        description: Runs in `vcl_hit`.
                        type: string
                      vclMiss:
                        description: Runs in `vcl_miss`.
                        type: string
                      vclPass:
                        description: Runs in `vcl_pass`.
                        type: string
                      vclPurge:
                        description: Runs in `vcl_purge`.
                        type: string
                      vclPipe:
                        description: Runs in `vcl_pipe`.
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
                      vclSynth:
                        description: Runs in `vcl_synth`.
                        type: string
                      vclBackendError:
                        description: Runs in `vcl_backend_error`.
                        type: string
                      vclFini:
                        description: Runs in `vcl_fini`.
                        type: string
                      vclRecvRouting:
                        description: Runs ahead of `vclRecv`, but not for PURGE and BAN.
                        type: string
                  fullOverride:
                    description: The whole VCL, as it is.
                    type: string
                  template:
                    description: A template for the whole VCL.
                    type: string
                  configMap:
                    description: VCL and templates in several files.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name:
                        description: A ConfigMap in the cache's namespace.
                        type: string
                      entrypoint:
                        description: The key to start from.
                        type: string
                    required:
                    - name
                    - entrypoint
                  syntax:
                    description: The templates' language. Detected when absent.
                    type: string
                    enum:
                    - jinja
                    - go
                  dialect:
                    description: Whose data a Go template expects. Detected when absent.
                    type: string
                    enum:
                    - k8s-httpcache-legacy
                    - k8s-httpcache
                    - kube-httpcache
                    - ibm
                  delimiters:
                    description: What encloses a template's expressions. Detected when absent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                  values:
                    description: Data for templates. Each entry gives one of `configMap`, `secret` and `file`.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: Its name in templates.
                          type: string
                        configMap:
                          description: A ConfigMap. Each key's value is read as YAML.
                          type: string
                        secret:
                          description: A Secret. Each key's value is text, unless it is a JSON or YAML structure.
                          type: string
                        file:
                          description: A YAML file under one of `pod.volumeMounts`.
                          type: string
                      required:
                      - name
                  canary:
                    description: Try a change on one pod first, and roll it back if that pod's errors rise.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on. Pods then take an edit of a ConfigMap only by way of the canary.
                        type: boolean
                      duration:
                        description: How long the pod is watched.
                        x-kubernetes-preserve-unknown-fields: true
                      maxErrorRatio:
                        description: How far the pod's share of failed requests may rise above its earlier share, or the other
                          pods'.
                        type: number
                        minimum: 0
                        maximum: 1
              invalidation:
                description: What `NAME-invalidation` accepts.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  purge:
                    description: '`PURGE /path`.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept it.
                        type: boolean
                      soft:
                        description: Expire the object and keep it for grace, instead of removing it.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                      hosts:
                        description: The same as `invalidation.hosts`.
                        type: array
                        items:
                          type: string
                  ban:
                    description: Bans by expression.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept them.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                      rateLimitPerMinute:
                        description: Bans past this get 429. 0 means no limit.
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                  xkey:
                    description: Purges by surrogate key.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept them.
                        type: boolean
                      softPurge:
                        description: Expire the objects and keep them for grace, instead of removing them.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                  broadcast:
                    description: Repeat any other request to every pod, for VCL that invalidates by itself.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                  onWrite:
                    description: A successful POST, PUT, PATCH, DELETE or other unsafe request purges its URL, its Location
                      and its Content-Location on every pod, before the client sees the response. Any visitor who can POST
                      can then purge.
                    type: boolean
                  whenCutOff:
                    description: 'What a pod does while it may be missing invalidations: send every request to the origin,
                      do that but serve from its cache if the origin fails, or go on serving. The last two can serve a purged
                      page.'
                    type: string
                    enum:
                    - pass
                    - staleIfError
                    - serve
                  profiles:
                    description: The clients whose requests are understood.
                    type: array
                    items:
                      type: string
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
                  hosts:
                    description: The site's hosts, for clients that send the proxy's name as Host.
                    type: array
                    items:
                      type: string
                  rateLimitPerMinute:
                    description: Requests of any kind past this get 429. 0 means no limit.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                  tokenSecretRef:
                    description: Demand this Bearer token.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name:
                        description: The Secret.
                        type: string
                      key:
                        description: Its key.
                        type: string
                    required:
                    - name
                  forward:
                    description: The caches that get every invalidation too. Each has `shellac`, `webhook`, `cloudflare` or
                      `fastly`.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: For the status and the metrics.
                          type: string
                        shellac:
                          description: Another Shellac.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            url:
                              description: That of its `NAME-invalidation`.
                              type: string
                          required:
                          - url
                        webhook:
                          description: A program of your own.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            url:
                              description: Where the JSON is posted.
                              type: string
                            tagHeader:
                              description: The header in which its cache reads a page's tags.
                              type: string
                          required:
                          - url
                        cloudflare:
                          description: A zone.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            zoneId:
                              description: Its id.
                              type: string
                            purgeEverything:
                              description: Empty all of it, for other sites too, where all of this cache's pages have to go.
                              type: boolean
                          required:
                          - zoneId
                        fastly:
                          description: A service.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            serviceId:
                              description: Its id.
                              type: string
                            purgeEverything:
                              description: Empty all of it, for other sites too, where all of this cache's pages have to go.
                              type: boolean
                          required:
                          - serviceId
                        tokenSecretRef:
                          description: The token that the target demands.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret.
                              type: string
                            key:
                              description: Its key.
                              type: string
                          required:
                          - name
                      required:
                      - name
                  viaTraffic:
                    description: Accept invalidations on `NAME-traffic` too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on.
                        type: boolean
                      allowedSources:
                        description: Who may send them. Required. See `trustedProxies`.
                        type: array
                        items:
                          type: string
              proxyProtocol:
                description: A second listener that speaks the PROXY protocol.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Turns it on.
                    type: boolean
                  port:
                    description: Its port, on the pod and the Service.
                    type: integer
                    minimum: 1
                    maximum: 65535
              zoneRouting:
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
              debounce:
                description: Endpoint changes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  duration:
                    description: How long to collect them.
                    x-kubernetes-preserve-unknown-fields: true
              retry:
                description: How an agent retries a load that failed for a passing reason.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  maxAttempts:
                    description: After this many, every pause is `backoffMax`.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  backoffBase:
                    description: The first pause, which then doubles.
                    x-kubernetes-preserve-unknown-fields: true
                  backoffMax:
                    description: The longest pause.
                    x-kubernetes-preserve-unknown-fields: true
              drain:
                description: How a pod stops.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  delay:
                    description: How long it still takes new connections.
                    x-kubernetes-preserve-unknown-fields: true
                  timeout:
                    description: How long requests in flight then have to finish.
                    x-kubernetes-preserve-unknown-fields: true
              warmup:
                description: What a new pod loads before it is Ready.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  fromPeers:
                    description: Take its share of the objects from the other pods.
                    type: boolean
                  urls:
                    description: URLs to request.
                    type: array
                    items:
                      type: string
                  timeout:
                    description: How long that may take.
                    x-kubernetes-preserve-unknown-fields: true
              service:
                description: The Service `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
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
                  labels:
                    description: More labels for it.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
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
                    description: Also offer the metrics, on this port.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  metricsNodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  externalTrafficPolicy:
                    description: As in a Service. `Local` keeps the clients' addresses.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  internalTrafficPolicy:
                    description: As in a Service.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  healthCheckNodePort:
                    description: For a LoadBalancer whose `externalTrafficPolicy` is `Local`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  allocateLoadBalancerNodePorts:
                    description: False for a load balancer that sends straight to the pods.
                    type: boolean
                  loadBalancerClass:
                    description: Which controller provides the load balancer. Kubernetes refuses to change it.
                    type: string
                  loadBalancerIP:
                    description: The address to ask for, where the provider still reads this field.
                    type: string
                  loadBalancerSourceRanges:
                    description: The clients that the load balancer admits. Empty means anyone.
                    type: array
                    items:
                      type: string
                  ipFamilyPolicy:
                    description: As in a Service, which keeps its last value when you remove this.
                    type: string
                    enum:
                    - SingleStack
                    - PreferDualStack
                    - RequireDualStack
                  ipFamilies:
                    description: As in a Service. Kubernetes refuses to change the first.
                    type: array
                    items:
                      type: string
                      enum:
                      - IPv4
                      - IPv6
                  sessionAffinity:
                    description: As in a Service.
                    type: string
                    enum:
                    - None
                    - ClientIP
                  trafficDistribution:
                    description: As in a Service, such as `PreferClose`.
                    type: string
              ingress:
                description: An Ingress in front of `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  className:
                    description: Its `ingressClassName`.
                    type: string
                  annotations:
                    description: Its annotations.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  hosts:
                    description: Its hosts. Empty means any.
                    type: array
                    items:
                      type: string
                  tls:
                    description: As in an Ingress.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              httpRoute:
                description: A Gateway API route to `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  parentRefs:
                    description: The Gateways, as in an HTTPRoute. Required.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  hostnames:
                    description: As in an HTTPRoute.
                    type: array
                    items:
                      type: string
              networkPolicy:
                description: Who may connect to the pods. Their ports for each other are closed to everyone else.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create the policies.
                    type: boolean
                  trafficFrom:
                    description: Peers, as in a NetworkPolicy, for traffic. Empty means anyone.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  invalidationFrom:
                    description: Likewise for invalidations. Empty means the namespaces of the cache and of its backends,
                      and `allowedSources`; or every pod, where a token or `allowedSources` guards each kind.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  agentFrom:
                    description: Likewise for metrics and the agent's API. Include the operator.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  mesh:
                    description: Opens the port of this mesh's tunnel to every pod. The mesh's own policies then guard the
                      other ports.
                    type: string
                    enum:
                    - linkerd
                    - istio-ambient
              pod:
                description: Passed on to the pods. A change restarts them, one at a time.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  annotations:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  labels:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  nodeSelector:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: As in a pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  affinity:
                    description: As in a pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podAntiAffinity:
                    description: Keeps the pods apart. Give this or `affinity.podAntiAffinity`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type:
                        description: '`none` also takes away the default spreading.'
                        type: string
                        enum:
                        - preferred
                        - required
                        - none
                      topologyKey:
                        description: The nodes' label.
                        type: string
                      weight:
                        description: For `preferred`.
                        type: integer
                        minimum: 1
                        maximum: 100
                  topologySpreadConstraints:
                    description: Replaces the default, which prefers different nodes and zones.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    description: As in a pod.
                    type: string
                  imagePullSecrets:
                    description: As in a pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The Secret.
                          type: string
                      required:
                      - name
                  platformAssignsIds:
                    description: Leave out the UID, GID and fsGroup, for a platform that assigns them, as OpenShift does.
                    type: boolean
                  volumes:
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
                  volumeMounts:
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
                  env:
                    description: For the `varnish` and `agent` containers, and so for templates.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The variable.
                          type: string
                        value:
                          description: Its value.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                  envFrom:
                    description: Likewise.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  initContainers:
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
                  sidecars:
                    description: More containers, with Shellac's security context as the default.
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
              podDisruptionBudget:
                description: By default one pod at a time may be evicted.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create the budget.
                    type: boolean
                  minAvailable:
                    description: As in a PodDisruptionBudget.
                    x-kubernetes-preserve-unknown-fields: true
                  maxUnavailable:
                    description: Likewise. Give one of the two.
                    x-kubernetes-preserve-unknown-fields: true
              autoscaling:
                description: A HorizontalPodAutoscaler, which then decides the number of pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  minReplicas:
                    description: The fewest pods.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  maxReplicas:
                    description: The most pods.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  targetCPUUtilizationPercentage:
                    description: Of `resources.requests.cpu`.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  metrics:
                    description: As in a HorizontalPodAutoscaler. Replaces the CPU target.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  behavior:
                    description: Likewise. By default, load has to last for 2 minutes, and one pod a minute is removed at
                      most.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              updateStrategy:
                description: How pods are replaced when a change needs that.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    description: One after the other, with a pause between them, or when you delete them.
                    type: string
                    enum:
                    - RollingUpdate
                    - DelayedRollingUpdate
                    - OnDelete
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
              agent:
                description: The `agent` container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  image:
                    description: Replaces the installation's setting. It has to be the same version of Shellac.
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
                  tokenRevision:
                    description: Any change of this text replaces the agents' token, with no restart.
                    x-kubernetes-preserve-unknown-fields: true
              logging:
                description: Logs go to each container's output.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  level:
                    description: The agent's level.
                    type: string
                    enum:
                    - debug
                    - info
                    - warning
                    - error
                  format:
                    description: The agent's format.
                    type: string
                    enum:
                    - json
                    - text
                  accessLog:
                    description: A container `access-log` that runs varnishncsa.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      format:
                        description: '`json`, or as for `varnishncsa -F`. By default its own, followed by the outcome and
                          the microseconds.'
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
              monitoring:
                description: Metrics are always served. These fields add objects for Prometheus and Grafana.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: The default of `serviceMonitor.enabled`.
                    type: boolean
                  port:
                    description: Where the agent serves `/metrics`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  serviceMonitor:
                    description: A ServiceMonitor.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      interval:
                        description: The time between scrapes.
                        x-kubernetes-preserve-unknown-fields: true
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                  prometheusRules:
                    description: Alerts.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create them.
                        type: boolean
                      labels:
                        description: Their labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      lowHitRatio:
                        description: When `VinylCacheLowHitRatio` fires.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          threshold:
                            description: The hit ratio that is too low.
                            type: number
                            minimum: 0.001
                            maximum: 1
                          for:
                            description: How long it has to last.
                            x-kubernetes-preserve-unknown-fields: true
                  dashboard:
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
                      datasource:
                        description: The name of Grafana's Prometheus data source.
                        type: string
                      labels:
                        description: The ConfigMap's labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                  exporter:
                    description: A third container, `exporter`, that serves the metrics on a port of its own.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      port:
                        description: Its port.
                        type: integer
                        minimum: 1
                        maximum: 65535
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
                      image:
                        description: 'Another exporter. Has no effect: the agent''s image serves the same metrics.'
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
              tracing:
                description: A container `tracer` that exports OpenTelemetry spans.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Add it.
                    type: boolean
                  serviceName:
                    description: The spans' `service.name`. By default the cache's name.
                    type: string
                  sampleRatio:
                    description: The share that is traced of the requests with no `traceparent`.
                    type: number
                    minimum: 0
                    maximum: 1
                  otlp:
                    description: The collector.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      endpoint:
                        description: Its host and port. Required.
                        type: string
                      protocol:
                        description: The transport.
                        type: string
                        enum:
                        - grpc
                        - http/protobuf
                      insecure:
                        description: Use no TLS.
                        type: boolean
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
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            description: A Varnish cache.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              replicas:
                description: The number of pods. Not used with `autoscaling`.
                type: integer
                minimum: 0
                maximum: 1000
                default: 1
              image:
                description: A stock Varnish image, 7.6 or later. The default is the installation's setting, else `docker.io/library/varnish:9.0`.
                type: string
              flavor:
                description: Varnish, or its fork Vinyl Cache. It chooses the image unless `image` does.
                type: string
                enum:
                - varnish
                - vinyl
              version:
                description: The release, such as `9.1.0`. Likewise.
                x-kubernetes-preserve-unknown-fields: true
              imagePullPolicy:
                description: For Shellac's containers.
                type: string
                enum:
                - Always
                - IfNotPresent
                - Never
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
              paused:
                description: Change nothing until this is false again. The pods go on following endpoints.
                type: boolean
              backends:
                description: The origins.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: 'The name of its director in VCL: `NAME.backend()`. It may hold `-` only with a template.'
                      type: string
                    serviceRef:
                      description: One Service, of any type. Give this, `serviceSelector` or `podSelector`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The Service's name.
                          type: string
                        namespace:
                          description: Another namespace. The Service must list the cache's namespace in its annotation `shellac.varnish/allowed-namespaces`.
                          type: string
                      required:
                      - name
                    serviceSelector:
                      description: Every Service in the namespace that has these labels.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    podSelector:
                      description: Every pod in the namespace that has these labels. Needs `port`.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    port:
                      description: The Service's port, or the pods' for a `podSelector`. By default `http`, or with `tls`
                        `https` or 443; else the first.
                      x-kubernetes-preserve-unknown-fields: true
                    weight:
                      description: 'The first backend takes all traffic that no rule or snippet routes, unless several have
                        a weight above 0: those share it. 0 means standby.'
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                    director:
                      description: Replaces `spec.director` for this backend.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        type:
                          description: The algorithm.
                          type: string
                          enum:
                          - shard
                          - round_robin
                          - random
                          - hash
                          - fallback
                        shard:
                          description: For the type `shard`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            warmup:
                              description: The share of requests that go to the next endpoint in the ring.
                              type: number
                              minimum: 0
                              maximum: 1
                            rampup:
                              description: How long an endpoint that turned healthy takes to get its full share.
                              x-kubernetes-preserve-unknown-fields: true
                            replicas:
                              description: Points on the ring for each endpoint.
                              type: integer
                              minimum: 1
                              maximum: 10000
                            by:
                              description: 'What is hashed: the cache key or the URL.'
                              type: string
                              enum:
                              - HASH
                              - URL
                            healthy:
                              description: Whose health counts, as in vmod_directors.
                              type: string
                              enum:
                              - CHOSEN
                              - ALL
                        hash:
                          description: For the type `hash`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            header:
                              description: The request header to hash.
                              type: string
                    probe:
                      description: Varnish's own health check, beside the endpoint's readiness.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        url:
                          description: What to request.
                          type: string
                        interval:
                          description: The time between probes.
                          x-kubernetes-preserve-unknown-fields: true
                        timeout:
                          description: How long a probe may take.
                          x-kubernetes-preserve-unknown-fields: true
                        window:
                          description: How many of the last probes count.
                          type: integer
                          minimum: 1
                          maximum: 63
                        threshold:
                          description: 'How many of them must pass: 3, or `window` if less.'
                          type: integer
                          minimum: 1
                          maximum: 63
                        expectedResponse:
                          description: The status that passes.
                          type: integer
                          minimum: 100
                          maximum: 999
                    connectionParameters:
                      description: Limits on connections to each endpoint.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        connectTimeout:
                          description: How long connecting may take.
                          x-kubernetes-preserve-unknown-fields: true
                        firstByteTimeout:
                          description: How long the first byte may take.
                          x-kubernetes-preserve-unknown-fields: true
                        betweenBytesTimeout:
                          description: How long a response may pause.
                          x-kubernetes-preserve-unknown-fields: true
                        idleTimeout:
                          description: 'How long an idle connection is kept: 1s by default, and less than the origin keeps
                            it. Varnish has one `backend_idle_timeout`, so the shortest of all backends applies, and a change
                            restarts the pods.'
                          x-kubernetes-preserve-unknown-fields: true
                        maxConnections:
                          description: The most connections from each pod at one time. Further requests wait for up to 10
                            s.
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                    retry:
                      description: Further tries of a fetch that got no response.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        maxRetries:
                          description: 'How many, each on another endpoint if there is one: 2 by default. Writes get none.'
                          type: integer
                          minimum: 0
                          maximum: 3
                    purgeOnRelease:
                      description: When a rollout of its pods ends, purge its pages, but for `immutable` ones. True by default
                        with `nextjs`.
                      type: boolean
                    hostHeader:
                      description: The `Host` that this origin gets, in place of the client's.
                      type: string
                    tls:
                      description: HTTPS to this origin.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        enabled:
                          description: Use it, and verify the origin's certificate.
                          type: boolean
                        serverName:
                          description: The name that is sent as SNI, and that the certificate must have. By default `hostHeader`,
                            else the Service's `externalName`, else `SERVICE.NAMESPACE.svc`.
                          type: string
                        caSecretRef:
                          description: The authorities to trust, in place of the public ones.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: A Secret with the key `ca.crt`.
                              type: string
                          required:
                          - name
                  required:
                  - name
              director:
                description: How each backend chooses among its endpoints.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    description: The algorithm.
                    type: string
                    enum:
                    - shard
                    - round_robin
                    - random
                    - hash
                    - fallback
                  shard:
                    description: For the type `shard`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      warmup:
                        description: The share of requests that go to the next endpoint in the ring.
                        type: number
                        minimum: 0
                        maximum: 1
                      rampup:
                        description: How long an endpoint that turned healthy takes to get its full share.
                        x-kubernetes-preserve-unknown-fields: true
                      replicas:
                        description: Points on the ring for each endpoint.
                        type: integer
                        minimum: 1
                        maximum: 10000
                      by:
                        description: 'What is hashed: the cache key or the URL.'
                        type: string
                        enum:
                        - HASH
                        - URL
                      healthy:
                        description: Whose health counts, as in vmod_directors.
                        type: string
                        enum:
                        - CHOSEN
                        - ALL
                  hash:
                    description: For the type `hash`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      header:
                        description: The request header to hash.
                        type: string
              cluster:
                description: Sharding between the pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Keep each object on one pod, so that it is fetched once for the whole cache.
                    type: boolean
                  peerRouting:
                    description: How.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type:
                        description: The algorithm.
                        type: string
                        enum:
                        - shard
                  hotCopies:
                    description: Copies of other pods' popular objects.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      size:
                        description: Their memory on each pod; 0 for none. By default a tenth of the malloc storage.
                        x-kubernetes-preserve-unknown-fields: true
                  retry:
                    description: Further tries of a fetch that got no response.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      maxRetries:
                        description: 'How many, when a page''s owner is silent: 1 by default. The last goes to the origin,
                          so with 0 the request fails.'
                        type: integer
                        minimum: 0
                        maximum: 3
              storage:
                description: Where objects are kept. By default, memory sized from `resources`.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: Its name in VCL. `Transient` sizes Varnish's storage for passing objects.
                      type: string
                    type:
                      description: Memory, or a file.
                      type: string
                      enum:
                      - malloc
                      - file
                    size:
                      description: Required for a file. Memory with no size shares what is left.
                      x-kubernetes-preserve-unknown-fields: true
                    path:
                      description: The file. By default it gets an emptyDir, and the pod asks for that much of the node's
                        disk.
                      type: string
                  required:
                  - name
                  - type
              volumeClaimTemplates:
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
              persistentVolumeClaimRetentionPolicy:
                description: What becomes of the claims of `volumeClaimTemplates`, as in a StatefulSet.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  whenDeleted:
                    description: When the cache is removed.
                    type: string
                    enum:
                    - Retain
                    - Delete
                  whenScaled:
                    description: When a scale-down removes their pod.
                    type: string
                    enum:
                    - Retain
                    - Delete
              varnishParameters:
                description: varnishd's parameters. Those that can run code are refused.
                type: object
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
              varnishArgs:
                description: 'varnishd''s arguments as they are: `-p`, `-s`, `-t`, `-l`, `-h` and `-r`.'
                type: array
                items:
                  x-kubernetes-preserve-unknown-fields: true
              preset:
                description: Cookie and query handling, and invalidation, for one application.
                type: string
                enum:
                - plone
                - magento
                - drupal
                - wordpress
                - nextjs
                - django
                - mediawiki
                - shopware
                - api
              plone:
                description: 'With `preset: plone`: serves one site at `/`, through Zope''s VirtualHostMonster.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  site:
                    description: The site's id or path in Zope, such as `Plone`.
                    type: string
                  backends:
                    description: 'The backends that are Zope, if others are not, such as Volto. Default: all.'
                    type: array
                    items:
                      type: string
                required:
                - site
              rules:
                description: What to do with which requests. Every rule that matches applies, in order.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: Labels the rule in `shellac explain`.
                      type: string
                    match:
                      description: All that is given must hold. An empty match holds for every request.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        host:
                          description: A host, or `*.suffix`.
                          type: string
                        path:
                          description: The whole path.
                          type: string
                        pathPrefix:
                          description: The start of the path.
                          type: string
                        pathRegex:
                          description: A regular expression (PCRE) for the path.
                          type: string
                        cookie:
                          description: A cookie that the request has. `*` is a wildcard.
                          type: string
                        scheme:
                          description: How the client connected, by `X-Forwarded-Proto`.
                          type: string
                          enum:
                          - http
                          - https
                        methods:
                          description: Any of these methods.
                          type: array
                          items:
                            type: string
                        header:
                          description: A header that the request has.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                          required:
                          - name
                        query:
                          description: Query parameters that the request has.
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name. `*` is a wildcard.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                            value:
                              description: Its whole value, decoded.
                              x-kubernetes-preserve-unknown-fields: true
                        crawler:
                          description: Its `User-Agent` is that of a known crawler.
                          type: string
                          enum:
                          - ai
                          - search
                          - any
                        clientAddresses:
                          description: Any of these ranges has the client's address. See `trustedProxies`.
                          type: array
                          items:
                            type: string
                        contentType:
                          description: The start of the response's Content-Type.
                          type: string
                        statuses:
                          description: The response has any of these statuses.
                          type: array
                          items:
                            type: integer
                            minimum: 200
                            maximum: 599
                    unless:
                      description: The rule does not apply if all that is given here holds.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        host:
                          description: A host, or `*.suffix`.
                          type: string
                        path:
                          description: The whole path.
                          type: string
                        pathPrefix:
                          description: The start of the path.
                          type: string
                        pathRegex:
                          description: A regular expression (PCRE) for the path.
                          type: string
                        cookie:
                          description: A cookie that the request has. `*` is a wildcard.
                          type: string
                        scheme:
                          description: How the client connected, by `X-Forwarded-Proto`.
                          type: string
                          enum:
                          - http
                          - https
                        methods:
                          description: Any of these methods.
                          type: array
                          items:
                            type: string
                        header:
                          description: A header that the request has.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                          required:
                          - name
                        query:
                          description: Query parameters that the request has.
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its name. `*` is a wildcard.
                              type: string
                            regex:
                              description: A regular expression (PCRE) for its value. Without it, any value matches.
                              type: string
                            value:
                              description: Its whole value, decoded.
                              x-kubernetes-preserve-unknown-fields: true
                        crawler:
                          description: Its `User-Agent` is that of a known crawler.
                          type: string
                          enum:
                          - ai
                          - search
                          - any
                        clientAddresses:
                          description: Any of these ranges has the client's address. See `trustedProxies`.
                          type: array
                          items:
                            type: string
                    deny:
                      description: Answer with this status, and ask no origin.
                      type: integer
                      minimum: 400
                      maximum: 599
                    redirect:
                      description: Answer with a redirect to the request's URL, with the given parts replaced.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        scheme:
                          description: The new scheme.
                          type: string
                          enum:
                          - http
                          - https
                        host:
                          description: The new host.
                          type: string
                        path:
                          description: The new path, where `$1` to `$9` are the groups of `match.pathRegex`.
                          type: string
                        pathPrefix:
                          description: Replaces the start of the path that `match.pathPrefix` matched.
                          type: string
                        keepQuery:
                          description: Keep the request's query. By default it is kept unless `path` has one.
                          type: boolean
                        status:
                          description: 301, 302, 303, 307 or 308.
                          type: integer
                          minimum: 301
                          maximum: 308
                    basicAuth:
                      description: Ask for a password. The pages are still cached.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        secretRef:
                          description: The pods follow its changes.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: A Secret with `username` and `password`.
                              type: string
                          required:
                          - name
                      required:
                      - secretRef
                    rewrite:
                      description: The path that the origin gets. Purges name the public one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        path:
                          description: The new path, where `$1` to `$9` are the groups of `match.pathRegex`.
                          type: string
                        pathPrefix:
                          description: Replaces `match.pathPrefix`, or else the first `/`.
                          type: string
                    timeout:
                      description: How long the origin may take for the first byte, and may pause.
                      x-kubernetes-preserve-unknown-fields: true
                    rateLimit:
                      description: Limit the requests that reach an origin, over all pods. The rest get 429.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        requests:
                          description: This many, which may come in one burst.
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                        per:
                          description: In this time.
                          x-kubernetes-preserve-unknown-fields: true
                        by:
                          description: A budget for each client address, by default, or one for all.
                          type: string
                          enum:
                          - address
                          - rule
                        dryRun:
                          description: Only count the requests that are over the limit.
                          type: boolean
                      required:
                      - requests
                      - per
                    backend:
                      description: The name of the backend that serves these.
                      type: string
                    preset:
                      description: Use this preset in place of `spec.preset`.
                      type: string
                      enum:
                      - plone
                      - magento
                      - drupal
                      - wordpress
                      - nextjs
                      - django
                      - mediawiki
                      - shopware
                      - api
                    plone:
                      description: 'With `preset: plone`: replaces `spec.plone`.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        site:
                          description: The site's id or path in Zope, such as `Plone`.
                          type: string
                        backends:
                          description: 'The backends that are Zope, if others are not, such as Volto. Default: all.'
                          type: array
                          items:
                            type: string
                      required:
                      - site
                    ignoreCookies:
                      description: Cookies to remove from the request. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    keepCookies:
                      description: Remove every cookie but these. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    ignoreQueryParameters:
                      description: Query parameters to remove. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    keepQueryParameters:
                      description: Remove every query parameter but these. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    sortQuery:
                      description: Sort the query's parameters, so that their order makes no other page.
                      type: boolean
                    languages:
                      description: Reduce `Accept-Language` to the best of these. The first is for those who accept none.
                      type: array
                      items:
                        type: string
                    varyByCookies:
                      description: Store a page for each value of these cookies. `*` is a wildcard.
                      type: array
                      items:
                        type: string
                    varyByHeaders:
                      description: Store a page for each value of these headers.
                      type: array
                      items:
                        type: string
                    varyByContext:
                      description: Share pages within a context, such as a customer group, that the origin names in each response.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        cookie:
                          description: The cookie that has the context. Give this or `header`.
                          type: string
                        header:
                          description: The header that has it, in requests and in responses.
                          type: string
                        regex:
                          description: What a whole context looks like, if nobody can guess it. Others are passed.
                          type: string
                        sessionCookies:
                          description: Cookies that a fetch carries, though they are not in the key. `*` is a wildcard.
                          type: array
                          items:
                            type: string
                        authorization:
                          description: Likewise `Authorization`, if the request has a context.
                          type: boolean
                    ignoreIdentityHeaders:
                      description: These headers do not say who the visitor is, so a request with them may fill the cache.
                        The origin gets them.
                      type: array
                      items:
                        type: string
                    requestHeaders:
                      description: Changes to the request.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        remove:
                          description: Headers to remove.
                          type: array
                          items:
                            type: string
                        set:
                          description: Headers to set, in place of any of that name.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    pass:
                      description: Never cache these.
                      type: boolean
                    ttl:
                      description: How long a response stays fresh, whatever the origin says.
                      x-kubernetes-preserve-unknown-fields: true
                    defaultTtl:
                      description: How long a response stays fresh if the origin gives no lifetime.
                      x-kubernetes-preserve-unknown-fields: true
                    grace:
                      description: How long after that it may be served stale.
                      x-kubernetes-preserve-unknown-fields: true
                    ignoreSetCookies:
                      description: Remove the origin's `Set-Cookie` for these cookies, unless the request is passed. `*` is
                        a wildcard.
                      type: array
                      items:
                        type: string
                    compress:
                      description: Compress text with gzip, if the origin has not.
                      type: boolean
                    responseHeaders:
                      description: Changes to the response, also to one that Shellac makes.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        remove:
                          description: Headers to remove.
                          type: array
                          items:
                            type: string
                        set:
                          description: Headers to set, in place of any of that name.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
              trustedProxies:
                description: The proxies in front of the cache, whose `X-Forwarded-For` gives the client's address. Without
                  them, that is the address of the connection.
                type: array
                items:
                  type: string
              tls:
                description: HTTPS and HTTP/2 for clients, and the HAProxy container `tls`, which `backends[].tls` uses too.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  secretName:
                    description: A Secret with `tls.crt` and `tls.key`. The pods follow its changes.
                    type: string
                  port:
                    description: The port for HTTPS on `NAME-traffic`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  nodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  image:
                    description: A stock HAProxy image, 2.8 or later. The default is `docker.io/library/haproxy:3.2`.
                    type: string
                  resources:
                    description: The container's requests and limits.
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
              cacheStatus:
                description: The response header `Cache-Status`, which says what the cache did.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Send it.
                    type: boolean
                  showPods:
                    description: Name the pods that handled the request.
                    type: boolean
              stale:
                description: Serving expired pages while the origin is unreachable, times out or answers 5xx.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  ifError:
                    description: 'How long after its expiry a page is kept for that: 24h by default. A response''s own `stale-if-error`
                      takes precedence.'
                    x-kubernetes-preserve-unknown-fields: true
                  overrideOrigin:
                    description: Also keep responses that forbid stale use with `must-revalidate`, `proxy-revalidate` or `s-maxage`.
                      True by default if you set `ifError` or a preset other than `api`.
                    type: boolean
                  timeout:
                    description: 'How long a visitor waits for the origin when there is an expired page to serve: 5s by default.'
                    x-kubernetes-preserve-unknown-fields: true
              errorPage:
                description: What visitors get when the origin fails and nothing is cached.
                type: string
              maintenance:
                description: What `shellac maintenance on` does.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  page:
                    description: What visitors get for a page that is not cached. By default `errorPage`.
                    type: string
                  allowedSources:
                    description: Clients whose requests all go to the origin meanwhile.
                    type: array
                    items:
                      type: string
              esi:
                description: Edge Side Includes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Process responses that ask for it.
                    type: boolean
              vcl:
                description: 'Your own VCL: one of `snippets`, `fullOverride`, `template` and `configMap`.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  snippets:
                    description: VCL that runs inside the generated subroutines.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      header:
                        description: 'At the top of the file: imports, ACLs and subroutines.'
                        type: string
                      vclInit:
                        description: Runs in `vcl_init`.
                        type: string
                      vclRecv:
                        description: Runs in `vcl_recv`.
                        type: string
                      vclHash:
                        description: Runs in `vcl_hash`.
                        type: string
                      vclHit:
                        description: Runs in `vcl_hit`.
                        type: string
                      vclMiss:
                        description: Runs in `vcl_miss`.
                        type: string
                      vclPass:
                        description: Runs in `vcl_pass`.
                        type: string
                      vclPurge:
                        description: Runs in `vcl_purge`.
                        type: string
                      vclPipe:
                        description: Runs in `vcl_pipe`.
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
                      vclSynth:
                        description: Runs in `vcl_synth`.
                        type: string
                      vclBackendError:
                        description: Runs in `vcl_backend_error`.
                        type: string
                      vclFini:
                        description: Runs in `vcl_fini`.
                        type: string
                      vclRecvRouting:
                        description: Runs ahead of `vclRecv`, but not for PURGE and BAN.
                        type: string
                  fullOverride:
                    description: The whole VCL, as it is.
                    type: string
                  template:
                    description: A template for the whole VCL.
                    type: string
                  configMap:
                    description: VCL and templates in several files.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name:
                        description: A ConfigMap in the cache's namespace.
                        type: string
                      entrypoint:
                        description: The key to start from.
                        type: string
                    required:
                    - name
                    - entrypoint
                  syntax:
                    description: The templates' language. Detected when absent.
                    type: string
                    enum:
                    - jinja
                    - go
                  dialect:
                    description: Whose data a Go template expects. Detected when absent.
                    type: string
                    enum:
                    - k8s-httpcache-legacy
                    - k8s-httpcache
                    - kube-httpcache
                    - ibm
                  delimiters:
                    description: What encloses a template's expressions. Detected when absent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                  values:
                    description: Data for templates. Each entry gives one of `configMap`, `secret` and `file`.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: Its name in templates.
                          type: string
                        configMap:
                          description: A ConfigMap. Each key's value is read as YAML.
                          type: string
                        secret:
                          description: A Secret. Each key's value is text, unless it is a JSON or YAML structure.
                          type: string
                        file:
                          description: A YAML file under one of `pod.volumeMounts`.
                          type: string
                      required:
                      - name
                  canary:
                    description: Try a change on one pod first, and roll it back if that pod's errors rise.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on. Pods then take an edit of a ConfigMap only by way of the canary.
                        type: boolean
                      duration:
                        description: How long the pod is watched.
                        x-kubernetes-preserve-unknown-fields: true
                      maxErrorRatio:
                        description: How far the pod's share of failed requests may rise above its earlier share, or the other
                          pods'.
                        type: number
                        minimum: 0
                        maximum: 1
              invalidation:
                description: What `NAME-invalidation` accepts.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  purge:
                    description: '`PURGE /path`.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept it.
                        type: boolean
                      soft:
                        description: Expire the object and keep it for grace, instead of removing it.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                      hosts:
                        description: The same as `invalidation.hosts`.
                        type: array
                        items:
                          type: string
                  ban:
                    description: Bans by expression.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept them.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                      rateLimitPerMinute:
                        description: Bans past this get 429. 0 means no limit.
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                  xkey:
                    description: Purges by surrogate key.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Accept them.
                        type: boolean
                      softPurge:
                        description: Expire the objects and keep them for grace, instead of removing them.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                  broadcast:
                    description: Repeat any other request to every pod, for VCL that invalidates by itself.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on.
                        type: boolean
                      allowedSources:
                        description: Who may send it. Empty means private addresses, and the cluster's pods that the cache
                          can tell.
                        type: array
                        items:
                          type: string
                  onWrite:
                    description: A successful POST, PUT, PATCH, DELETE or other unsafe request purges its URL, its Location
                      and its Content-Location on every pod, before the client sees the response. Any visitor who can POST
                      can then purge.
                    type: boolean
                  whenCutOff:
                    description: 'What a pod does while it may be missing invalidations: send every request to the origin,
                      do that but serve from its cache if the origin fails, or go on serving. The last two can serve a purged
                      page.'
                    type: string
                    enum:
                    - pass
                    - staleIfError
                    - serve
                  profiles:
                    description: The clients whose requests are understood.
                    type: array
                    items:
                      type: string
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
                  hosts:
                    description: The site's hosts, for clients that send the proxy's name as Host.
                    type: array
                    items:
                      type: string
                  rateLimitPerMinute:
                    description: Requests of any kind past this get 429. 0 means no limit.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                  tokenSecretRef:
                    description: Demand this Bearer token.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name:
                        description: The Secret.
                        type: string
                      key:
                        description: Its key.
                        type: string
                    required:
                    - name
                  forward:
                    description: The caches that get every invalidation too. Each has `shellac`, `webhook`, `cloudflare` or
                      `fastly`.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: For the status and the metrics.
                          type: string
                        shellac:
                          description: Another Shellac.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            url:
                              description: That of its `NAME-invalidation`.
                              type: string
                          required:
                          - url
                        webhook:
                          description: A program of your own.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            url:
                              description: Where the JSON is posted.
                              type: string
                            tagHeader:
                              description: The header in which its cache reads a page's tags.
                              type: string
                          required:
                          - url
                        cloudflare:
                          description: A zone.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            zoneId:
                              description: Its id.
                              type: string
                            purgeEverything:
                              description: Empty all of it, for other sites too, where all of this cache's pages have to go.
                              type: boolean
                          required:
                          - zoneId
                        fastly:
                          description: A service.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            serviceId:
                              description: Its id.
                              type: string
                            purgeEverything:
                              description: Empty all of it, for other sites too, where all of this cache's pages have to go.
                              type: boolean
                          required:
                          - serviceId
                        tokenSecretRef:
                          description: The token that the target demands.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret.
                              type: string
                            key:
                              description: Its key.
                              type: string
                          required:
                          - name
                      required:
                      - name
                  viaTraffic:
                    description: Accept invalidations on `NAME-traffic` too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Turns it on.
                        type: boolean
                      allowedSources:
                        description: Who may send them. Required. See `trustedProxies`.
                        type: array
                        items:
                          type: string
              proxyProtocol:
                description: A second listener that speaks the PROXY protocol.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Turns it on.
                    type: boolean
                  port:
                    description: Its port, on the pod and the Service.
                    type: integer
                    minimum: 1
                    maximum: 65535
              zoneRouting:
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
              debounce:
                description: Endpoint changes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  duration:
                    description: How long to collect them.
                    x-kubernetes-preserve-unknown-fields: true
              retry:
                description: How an agent retries a load that failed for a passing reason.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  maxAttempts:
                    description: After this many, every pause is `backoffMax`.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  backoffBase:
                    description: The first pause, which then doubles.
                    x-kubernetes-preserve-unknown-fields: true
                  backoffMax:
                    description: The longest pause.
                    x-kubernetes-preserve-unknown-fields: true
              drain:
                description: How a pod stops.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  delay:
                    description: How long it still takes new connections.
                    x-kubernetes-preserve-unknown-fields: true
                  timeout:
                    description: How long requests in flight then have to finish.
                    x-kubernetes-preserve-unknown-fields: true
              warmup:
                description: What a new pod loads before it is Ready.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  fromPeers:
                    description: Take its share of the objects from the other pods.
                    type: boolean
                  urls:
                    description: URLs to request.
                    type: array
                    items:
                      type: string
                  timeout:
                    description: How long that may take.
                    x-kubernetes-preserve-unknown-fields: true
              service:
                description: The Service `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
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
                  labels:
                    description: More labels for it.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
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
                    description: Also offer the metrics, on this port.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  metricsNodePort:
                    description: The node port for that.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  externalTrafficPolicy:
                    description: As in a Service. `Local` keeps the clients' addresses.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  internalTrafficPolicy:
                    description: As in a Service.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  healthCheckNodePort:
                    description: For a LoadBalancer whose `externalTrafficPolicy` is `Local`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  allocateLoadBalancerNodePorts:
                    description: False for a load balancer that sends straight to the pods.
                    type: boolean
                  loadBalancerClass:
                    description: Which controller provides the load balancer. Kubernetes refuses to change it.
                    type: string
                  loadBalancerIP:
                    description: The address to ask for, where the provider still reads this field.
                    type: string
                  loadBalancerSourceRanges:
                    description: The clients that the load balancer admits. Empty means anyone.
                    type: array
                    items:
                      type: string
                  ipFamilyPolicy:
                    description: As in a Service, which keeps its last value when you remove this.
                    type: string
                    enum:
                    - SingleStack
                    - PreferDualStack
                    - RequireDualStack
                  ipFamilies:
                    description: As in a Service. Kubernetes refuses to change the first.
                    type: array
                    items:
                      type: string
                      enum:
                      - IPv4
                      - IPv6
                  sessionAffinity:
                    description: As in a Service.
                    type: string
                    enum:
                    - None
                    - ClientIP
                  trafficDistribution:
                    description: As in a Service, such as `PreferClose`.
                    type: string
              ingress:
                description: An Ingress in front of `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  className:
                    description: Its `ingressClassName`.
                    type: string
                  annotations:
                    description: Its annotations.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  hosts:
                    description: Its hosts. Empty means any.
                    type: array
                    items:
                      type: string
                  tls:
                    description: As in an Ingress.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              httpRoute:
                description: A Gateway API route to `NAME-traffic`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  parentRefs:
                    description: The Gateways, as in an HTTPRoute. Required.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  hostnames:
                    description: As in an HTTPRoute.
                    type: array
                    items:
                      type: string
              networkPolicy:
                description: Who may connect to the pods. Their ports for each other are closed to everyone else.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create the policies.
                    type: boolean
                  trafficFrom:
                    description: Peers, as in a NetworkPolicy, for traffic. Empty means anyone.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  invalidationFrom:
                    description: Likewise for invalidations. Empty means the namespaces of the cache and of its backends,
                      and `allowedSources`; or every pod, where a token or `allowedSources` guards each kind.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  agentFrom:
                    description: Likewise for metrics and the agent's API. Include the operator.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  mesh:
                    description: Opens the port of this mesh's tunnel to every pod. The mesh's own policies then guard the
                      other ports.
                    type: string
                    enum:
                    - linkerd
                    - istio-ambient
              pod:
                description: Passed on to the pods. A change restarts them, one at a time.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  annotations:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  labels:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  nodeSelector:
                    description: As in a pod.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: As in a pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  affinity:
                    description: As in a pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podAntiAffinity:
                    description: Keeps the pods apart. Give this or `affinity.podAntiAffinity`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      type:
                        description: '`none` also takes away the default spreading.'
                        type: string
                        enum:
                        - preferred
                        - required
                        - none
                      topologyKey:
                        description: The nodes' label.
                        type: string
                      weight:
                        description: For `preferred`.
                        type: integer
                        minimum: 1
                        maximum: 100
                  topologySpreadConstraints:
                    description: Replaces the default, which prefers different nodes and zones.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    description: As in a pod.
                    type: string
                  imagePullSecrets:
                    description: As in a pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The Secret.
                          type: string
                      required:
                      - name
                  platformAssignsIds:
                    description: Leave out the UID, GID and fsGroup, for a platform that assigns them, as OpenShift does.
                    type: boolean
                  volumes:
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
                  volumeMounts:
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
                  env:
                    description: For the `varnish` and `agent` containers, and so for templates.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          description: The variable.
                          type: string
                        value:
                          description: Its value.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                  envFrom:
                    description: Likewise.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  initContainers:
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
                  sidecars:
                    description: More containers, with Shellac's security context as the default.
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
              podDisruptionBudget:
                description: By default one pod at a time may be evicted.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create the budget.
                    type: boolean
                  minAvailable:
                    description: As in a PodDisruptionBudget.
                    x-kubernetes-preserve-unknown-fields: true
                  maxUnavailable:
                    description: Likewise. Give one of the two.
                    x-kubernetes-preserve-unknown-fields: true
              autoscaling:
                description: A HorizontalPodAutoscaler, which then decides the number of pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Create it.
                    type: boolean
                  minReplicas:
                    description: The fewest pods.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  maxReplicas:
                    description: The most pods.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  targetCPUUtilizationPercentage:
                    description: Of `resources.requests.cpu`.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                  metrics:
                    description: As in a HorizontalPodAutoscaler. Replaces the CPU target.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  behavior:
                    description: Likewise. By default, load has to last for 2 minutes, and one pod a minute is removed at
                      most.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              updateStrategy:
                description: How pods are replaced when a change needs that.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    description: One after the other, with a pause between them, or when you delete them.
                    type: string
                    enum:
                    - RollingUpdate
                    - DelayedRollingUpdate
                    - OnDelete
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
              agent:
                description: The `agent` container.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  image:
                    description: Replaces the installation's setting. It has to be the same version of Shellac.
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
                  tokenRevision:
                    description: Any change of this text replaces the agents' token, with no restart.
                    x-kubernetes-preserve-unknown-fields: true
              logging:
                description: Logs go to each container's output.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  level:
                    description: The agent's level.
                    type: string
                    enum:
                    - debug
                    - info
                    - warning
                    - error
                  format:
                    description: The agent's format.
                    type: string
                    enum:
                    - json
                    - text
                  accessLog:
                    description: A container `access-log` that runs varnishncsa.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      format:
                        description: '`json`, or as for `varnishncsa -F`. By default its own, followed by the outcome and
                          the microseconds.'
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
              monitoring:
                description: Metrics are always served. These fields add objects for Prometheus and Grafana.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: The default of `serviceMonitor.enabled`.
                    type: boolean
                  port:
                    description: Where the agent serves `/metrics`.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  serviceMonitor:
                    description: A ServiceMonitor.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create it.
                        type: boolean
                      interval:
                        description: The time between scrapes.
                        x-kubernetes-preserve-unknown-fields: true
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                  prometheusRules:
                    description: Alerts.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create them.
                        type: boolean
                      labels:
                        description: Their labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      lowHitRatio:
                        description: When `VinylCacheLowHitRatio` fires.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          threshold:
                            description: The hit ratio that is too low.
                            type: number
                            minimum: 0.001
                            maximum: 1
                          for:
                            description: How long it has to last.
                            x-kubernetes-preserve-unknown-fields: true
                  dashboard:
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
                      datasource:
                        description: The name of Grafana's Prometheus data source.
                        type: string
                      labels:
                        description: The ConfigMap's labels.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      namespace:
                        description: 'Where to create it. Has no effect: it is created beside the cache.'
                        type: string
                  exporter:
                    description: A third container, `exporter`, that serves the metrics on a port of its own.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Add it.
                        type: boolean
                      port:
                        description: Its port.
                        type: integer
                        minimum: 1
                        maximum: 65535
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
                      image:
                        description: 'Another exporter. Has no effect: the agent''s image serves the same metrics.'
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
              tracing:
                description: A container `tracer` that exports OpenTelemetry spans.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Add it.
                    type: boolean
                  serviceName:
                    description: The spans' `service.name`. By default the cache's name.
                    type: string
                  sampleRatio:
                    description: The share that is traced of the requests with no `traceparent`.
                    type: number
                    minimum: 0
                    maximum: 1
                  otlp:
                    description: The collector.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      endpoint:
                        description: Its host and port. Required.
                        type: string
                      protocol:
                        description: The transport.
                        type: string
                        enum:
                        - grpc
                        - http/protobuf
                      insecure:
                        description: Use no TLS.
                        type: boolean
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
