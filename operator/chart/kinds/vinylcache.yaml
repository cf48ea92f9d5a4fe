---
resource: {apiVersion: vinyl.bluedynamics.eu/v1alpha1, kind: VinylCache, plural: vinylcaches}
playbook: shellac.varnish.deploy
observer: ansible_collections.shellac.varnish.plugins.plugin_utils._shellac.cluster.observer:observe
admission: _shellac.spec.admission:review
owns:
  - {apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets}
  - {apiVersion: v1, kind: Service, plural: services}
  - apiVersion: v1
    kind: ConfigMap
    plural: configmaps
    ignore:
      - {nameSuffix: -fence, field: data}
      - {nameSuffix: -owed, field: data}
  - {apiVersion: v1, kind: Secret, plural: secrets}
  - {apiVersion: v1, kind: ServiceAccount, plural: serviceaccounts}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, plural: roles}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, plural: rolebindings}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, plural: networkpolicies}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, plural: ingresses}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, plural: poddisruptionbudgets}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, plural: horizontalpodautoscalers}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, plural: httproutes}
  - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, plural: servicemonitors}
  - {apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule, plural: prometheusrules}
dependsOn:
  - {apiVersion: v1, kind: ConfigMap, plural: configmaps}
  - {apiVersion: v1, kind: Service, plural: services}
observes:
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, plural: endpointslices}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, patch]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
  # An Event says why a pod cannot be created.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # The operator can give an agent only the rights that it holds itself.
  - {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch]}
