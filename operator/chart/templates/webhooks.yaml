{{- $certificate := include "shellac.certificate" . }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- if $certificate }}
{{- range $kind, $hook := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "shellac.labels" (list $ nil) | nindent 4 }}
  {{- if eq $certificate "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ $hook }}.shellac.varnish
    admissionReviewVersions: [v1]
    sideEffects: None
    # A webhook that is down must block nothing. Every reconcile checks the resource again.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {name: {{ $.Release.Name }}-operator, namespace: {{ $.Release.Namespace | quote }}, path: /{{ $hook }}, port: 443}
    matchConditions:
      - name: spec-changed
        expression: "oldObject == null || !has(oldObject.spec) || !has(object.spec) || object.spec != oldObject.spec"
      {{- with $.Values.watchNamespaces }}
      # AKS rewrites a namespaceSelector, and the next upgrade would conflict with that.
      - name: watched
        expression: {{ printf "!has(request.namespace) || request.namespace in %s" (toJson (append . "")) | quote }}
      {{- end }}
    rules:
      {{- range include "shellac.kinds" $ | fromYaml }}
      {{- if .admission }}
      - apiGroups: [{{ include "shellac.group" .resource | quote }}]
        apiVersions: [{{ base .resource.apiVersion }}]
        resources: [{{ .resource.plural }}]
        operations: [CREATE, UPDATE]
        scope: "*"
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
{{- if eq $certificate "cert-manager" }}
{{- if not .Values.webhooks.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "shellac.metadata" (list . "webhook") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "shellac.metadata" (list . "webhook") | nindent 2 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ include "shellac.host" . }}]
  subject: {organizations: [shellac]}
  issuerRef: {{ .Values.webhooks.issuerRef | default (dict "name" $name "kind" "Issuer") | toJson }}
{{- end }}
