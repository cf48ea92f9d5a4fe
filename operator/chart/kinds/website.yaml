---
resource: {apiVersion: webhosting.timebertt.dev/v1alpha1, kind: Website, plural: websites}
playbook: shellac.varnish.website
observer: ansible_collections.shellac.varnish.plugins.plugin_utils._shellac.website.reconcile:observe
runWhileDeleting: true
owns:
  - {apiVersion: apps/v1, kind: Deployment, plural: deployments}
  - {apiVersion: v1, kind: ConfigMap, plural: configmaps}
  - {apiVersion: v1, kind: Service, plural: services}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, plural: ingresses}
  - {apiVersion: vinyl.bluedynamics.eu/v1alpha1, kind: VinylCache, plural: vinylcaches}
dependsOn:
  - {apiVersion: webhosting.timebertt.dev/v1alpha1, kind: Theme, plural: themes, clusterScoped: true}
  - {apiVersion: v1, kind: Namespace, plural: namespaces, clusterScoped: true}
rules:
  # To purge a Website's cache: its pods, and their token.
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
