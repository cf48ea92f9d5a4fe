{{- if and (.Values.podDisruptionBudget).enabled (gt (int .Values.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "shellac.metadata" (list . "operator") | nindent 2 }}
spec:
  maxUnavailable: {{ dig "maxUnavailable" 1 .Values.podDisruptionBudget | toJson }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "shellac.selector" . | nindent 6 }}
{{- end }}
