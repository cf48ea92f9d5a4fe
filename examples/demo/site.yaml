# A site with one page, which run.sh edits in place.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
spec:
  selector:
    matchLabels: {app: site}
  template:
    metadata:
      labels: {app: site}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: site
          image: docker.io/library/python:3.13-slim
          command: [python3, -m, http.server, --directory, /pages, "8000"]
          readinessProbe:
            tcpSocket: {port: 8000}
            periodSeconds: 1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pages, mountPath: /pages}
      volumes:
        - {name: pages, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: site
spec:
  selector: {app: site}
  ports:
    - {name: http, port: 8000}
