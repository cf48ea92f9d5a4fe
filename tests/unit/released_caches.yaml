# Specs that the first release accepted, and that between them reach every part of a pod.
---
apiVersion: vinyl.bluedynamics.eu/v1alpha1
kind: VinylCache
metadata: {name: small}
spec:
  backends: [{name: app, serviceRef: {name: app}}]
  resources: {limits: {memory: 256Mi}}
  cluster: {enabled: true}
  preset: wordpress
  logging: {accessLog: {enabled: true}}
---
apiVersion: vinyl.bluedynamics.eu/v1alpha1
kind: VinylCache
metadata: {name: large}
spec:
  backends: [{name: app, serviceRef: {name: app}}]
  resources: {requests: {cpu: 0.5, memory: 4Gi}, limits: {cpu: 2, memory: 8Gi}}
  preset: plone
  varnishParameters: {thread_pool_max: 60, workspace_client: 128k, default_grace: 010}
  varnishArgs: [-t, 30, -s, "extra=malloc,64m"]
---
apiVersion: vinyl.bluedynamics.eu/v1alpha1
kind: VinylCache
metadata: {name: requested}
spec:
  resources: {requests: {memory: 1Gi}}
  storage: [{name: disk, type: file, path: /var/cache/store.bin, size: 1Gi}, {name: Transient, type: malloc, size: 64Mi}]
  backends:
    - {name: app, podSelector: {app: x}, port: 80, probe: {}, connectionParameters: {idleTimeout: 20s, maxConnections: 9}}
  rules: [{match: {pathPrefix: /über-uns}, pass: true}, {match: {cookie: a*}, ttl: 1h, keepCookies: [b]}]
---
apiVersion: vinyl.bluedynamics.eu/v1alpha1
kind: VinylCache
metadata: {name: everything}
spec:
  backends: [{name: app, serviceRef: {name: app}}]
  image: varnish:7.6
  imagePullPolicy: Never
  agent: {image: own, resources: {limits: {memory: 99Mi}}}
  proxyProtocol: {enabled: true, port: 8443}
  drain: {delay: 7s, timeout: 1m}
  volumeClaimTemplates:
    - {metadata: {name: ssd}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
  logging: {accessLog: {enabled: true, format: "%s $(HOME)"}}
  monitoring: {port: 9191, exporter: {enabled: true, port: 9200}}
  invalidation: {tokenSecretRef: {name: purgers}, profiles: [fos]}
  vcl: {template: "vcl 4.1;", values: [{name: v, file: /values/v.yaml}]}
  pod:
    labels: {team: 7}
    annotations: {scrape: true}
    nodeSelector: {disk: ssd}
    tolerations: [{key: spot, operator: Equal, value: true, effect: NoExecute, tolerationSeconds: "30"}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: "5", preference: {matchExpressions: [{key: generation, operator: In, values: [1, 1.10]}]}}
    priorityClassName: high
    imagePullSecrets: [{name: registry}]
    env: [{name: N, value: 1}, {name: MALLOC_CONF, value: ""}]
    envFrom: [{configMapRef: {name: env, optional: "true"}}]
    volumes: [{name: values, configMap: {name: values, defaultMode: 0440}}, {name: tmp, emptyDir: {sizeLimit: 1000000}}]
    volumeMounts: [{name: ssd, mountPath: /ssd, readOnly: no}, {name: values, mountPath: /values}]
    initContainers: [{name: first, image: a, args: [sleep, 1], securityContext: {runAsUser: "1000"}}]
    sidecars:
      - name: log
        image: a
        ports: [{containerPort: "9000"}]
        resources: {requests: {cpu: 1}}
        livenessProbe: {httpGet: {port: "9000", path: /}, periodSeconds: "5"}
        volumeMounts: [{name: shellac-workdir, mountPath: /v}]
