---
# Merge into argocd-cm: a cache is then Healthy only when its pods run the VCL of its current generation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.vinyl.bluedynamics.eu_VinylCache: &script |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local conditions = {Ready = {}, Progressing = {}, BackendsAvailable = {}}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local health = "Degraded"
    if conditions.Ready.reason == "Paused" then
      health = "Suspended"
    elseif status.phase == "Ready" or status.phase == "Stopped" then
      health = "Healthy"
    elseif status.phase == "Error" then
      health = "Degraded"
    elseif conditions.Progressing.status == "True" or conditions.BackendsAvailable.status == "False" then
      -- Degraded would fail the sync, though the backend or a node for the pod may be a moment away.
      health = "Progressing"
    end
    return {status = health, message = status.message or ""}
  resource.customizations.health.caching.ibm.com_VarnishCluster: *script
  # Argo CD has no check for an Application, so without this a sync wave would not wait for the one before it.
  resource.customizations.health.argoproj.io_Application: |
    local health = (obj.status or {}).health or {}
    return {status = health.status or "Progressing", message = health.message or ""}
