{{- if .Values.networkPolicy.enabled }}
{{- $given := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "shellac.metadata" (list . "operator") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "shellac.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: metrics, protocol: TCP}]
      from: {{ $given.metricsFrom | default (list (dict "namespaceSelector" dict)) | toJson }}
    {{- if .Values.webhooks.enabled }}
    # The API server is seldom a pod, so by default any address may call.
    - ports: [{port: webhooks, protocol: TCP}]
      {{- with $given.webhooksFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  egress:
    - ports:
        {{- range $given.apiServerPorts | default (list 443 6443) }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with $given.apiServerTo }}
      to: {{ toJson . }}
      {{- end }}
    # The caches' agents.
    - ports: [{port: 9090, protocol: TCP}]
      to:
        - namespaceSelector:
            {{- with .Values.watchNamespaces }}
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
            {{- else }} {}
            {{- end }}
          podSelector:
            matchExpressions:
              - {key: shellac.varnish/cache, operator: Exists}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $given.extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
