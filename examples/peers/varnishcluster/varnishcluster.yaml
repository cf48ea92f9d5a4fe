# Shellac deploys this as it is, and `shellac convert examples/peers/varnishcluster` makes a VinylCache of it.
apiVersion: caching.ibm.com/v1alpha1
kind: VarnishCluster
metadata:
  name: store
spec:
  replicas: 2
  vcl:
    configMapName: store-files
    entrypointFileName: main.vcl
  backend:
    selector: {app: shop-web}
    port: http
  service:
    port: 80
    metricsPort: 9200
  varnish:
    args: [-p, default_grace=20]
    metricsExporter: {}
  updateStrategy:
    type: RollingUpdate
