apiVersion: v1
kind: Service
metadata:
  {{- include "shellac.metadata" (list . "operator") | nindent 2 }}
spec:
  selector:
    {{- include "shellac.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if .Values.webhooks.enabled }}
    - {name: webhooks, port: 443, targetPort: webhooks}
    {{- end }}
