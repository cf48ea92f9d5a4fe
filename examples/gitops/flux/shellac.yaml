---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: shellac
  namespace: flux-system
spec:
  type: oci
  url: oci://registry.example.com/charts
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shellac
  namespace: flux-system
spec:
  interval: 1h
  releaseName: shellac
  targetNamespace: shellac-system
  install: {createNamespace: true}
  chart:
    spec:
      chart: shellac
      version: 0.2.0
      sourceRef: {kind: HelmRepository, name: shellac}
  values:
    image: registry.example.com/shellac:0.2.0
    replicas: 2
---
# `wait` follows each cache's Ready condition and observedGeneration. It retries until the CRD exists.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: caches
  namespace: flux-system
spec:
  interval: 10m
  retryInterval: 30s
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./caches
  prune: true
  wait: true
