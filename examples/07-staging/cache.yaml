# A staging site behind a password, with /media/ from a bucket and JSON logs.
# Add the rules that `shellac convert redirects.csv` prints to the end.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: staging
spec:
  replicas: 3
  cluster: {enabled: true}
  logging:
    accessLog: {enabled: true, format: json}
  backends:
    - name: app
      serviceRef: {name: site}
    - name: bucket
      serviceRef: {name: bucket}
      hostHeader: files.example.net
  rules:
    - basicAuth: {secretRef: {name: staging-login}}
    - match: {pathPrefix: /media/}
      backend: bucket
      rewrite: {pathPrefix: /prod/media/}
