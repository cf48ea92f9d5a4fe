---
apiVersion: v1
kind: Namespace
metadata:
  name: project-bakery
  labels:
    webhosting.timebertt.dev/project: "true"
---
apiVersion: webhosting.timebertt.dev/v1alpha1
kind: Theme
metadata:
  name: calm
spec:
  color: teal
  fontFamily: Menlo, monospace
---
apiVersion: webhosting.timebertt.dev/v1alpha1
kind: Website
metadata:
  name: bakery
  namespace: project-bakery
spec:
  theme: calm
  cache:
    enabled: true
    replicas: 2
