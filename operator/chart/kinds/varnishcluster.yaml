---
resource: {apiVersion: caching.ibm.com/v1alpha1, kind: VarnishCluster, plural: varnishclusters}
like: vinylcache
