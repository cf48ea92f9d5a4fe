---
# For an app of apps. Wave 0 makes the namespace, wave 1 the operator and its CRDs, wave 2 the caches.
# The waves wait for each other only with health.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: shellac-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    argocd.argoproj.io/sync-wave: "0"
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shellac
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: shellac-system}
  source:
    repoURL: registry.example.com/charts
    chart: shellac
    targetRevision: 0.2.0
    helm:
      valuesObject:
        image: registry.example.com/shellac:0.2.0
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: caches
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  source:
    repoURL: https://git.example.com/platform/shop.git
    path: caches
    targetRevision: main
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [SkipDryRunOnMissingResource=true]
