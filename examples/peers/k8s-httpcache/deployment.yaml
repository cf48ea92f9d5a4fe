# k8s-httpcache with two backends, as input for `shellac convert examples/peers/k8s-httpcache`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  replicas: 3
  selector:
    matchLabels: {app: edge}
  template:
    metadata:
      labels: {app: edge, team: shop}
    spec:
      serviceAccountName: edge
      containers:
        - name: cache
          image: registry.example.com/k8s-httpcache:1
          args:
            - --namespace=$(OWN_NAMESPACE)
            - --service-name=edge
            - --vcl-template=/config/edge.vcl
            - --backend=shop-web:shop-web
            - --backend=shop-api:shop-api:http
            - --drain
            - --drain-delay=2s
            - --
            - -s
            - default,32M
            - -t
            - 45s
            - -p
            - timeout_idle=70s
          env:
            - name: OWN_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          readinessProbe:
            tcpSocket: {port: 8080}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: work, mountPath: /var/lib/varnish}
      volumes:
        - name: config
          configMap: {name: edge-config}
        - name: work
          emptyDir: {}
