---
# Small objects in memory, and downloads in a file on a claim of each pod's own.
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  backends:
    - name: app
      serviceRef:
        name: site
  storage:
    - name: memory
      type: malloc
      size: 64Mi
    - name: disk
      type: file
      path: /var/lib/varnish-cache/objects.bin
      size: 200Mi
  volumeClaimTemplates:
    - metadata:
        name: disk
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 256Mi
  pod:
    volumeMounts:
      - name: disk
        mountPath: /var/lib/varnish-cache
  vcl:
    snippets:
      vclBackendResponse: |
        if (bereq.url ~ "^/downloads/") {
          set beresp.storage = storage.disk;
        } else {
          set beresp.storage = storage.memory;
        }
