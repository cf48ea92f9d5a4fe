---
# Put this in /var/lib/rancher/k3s/server/manifests, or let Argo CD apply it in the two waves that it names.
apiVersion: v1
kind: Namespace
metadata:
  name: shellac-system
  annotations:
    argocd.argoproj.io/sync-wave: "0"
---
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata:
  name: shellac
  namespace: kube-system
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  chart: oci://registry.example.com/charts/shellac
  version: 0.2.0
  targetNamespace: shellac-system
  valuesContent: |
    image: registry.example.com/shellac:0.2.0
