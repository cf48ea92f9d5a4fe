---
# Merge into argocd-cm: a cache is then Healthy only when its pods run the VCL of its current generation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.vinyl.bluedynamics.eu_VinylCache: |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local health = {Ready = "Healthy", Pending = "Progressing"}
    return {status = health[status.phase] or "Degraded", message = status.message}
