{{- define "shellac.selector" -}}
app.kubernetes.io/name: shellac-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "shellac.labels" -}}
{{ include "shellac.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "shellac.metadata" -}}
{{- $root := index . 0 -}}
name: {{ $root.Release.Name }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "shellac.labels" $root | nindent 2 }}
{{- end }}

{{/* The registrations that are switched on, by name. The operator reads the same files. */}}
{{- define "shellac.kinds" -}}
{{- if and .Values.kinds.website (not .Values.kinds.vinylcache) }}
{{- fail "kinds.website needs kinds.vinylcache, for a Website's cache" }}
{{- end }}
{{- $kinds := deepCopy .Values.extraKinds }}
{{- range $name, $on := .Values.kinds }}
{{- if $on }}
{{- $_ := set $kinds $name ($.Files.Get (printf "kinds/%s.yaml" $name) | fromYaml) }}
{{- end }}
{{- end }}
{{- if not $kinds }}
{{- fail "kinds: switch on at least one" }}
{{- end }}
{{- range $kind := $kinds }}
{{- if $kind.like }}
{{- $_ := merge $kind ($.Files.Get (printf "kinds/%s.yaml" $kind.like) | fromYaml) }}
{{- end }}
{{- end }}
{{- toYaml $kinds }}
{{- end }}

{{- define "shellac.group" -}}
{{ contains "/" .apiVersion | ternary (dir .apiVersion) "" }}
{{- end }}

{{/* The rights that the registrations call for: (list $ true) on cluster-scoped types, (list $ false) on the rest. */}}
{{- define "shellac.rules" -}}
{{- $clusterScoped := index . 1 }}
{{- $read := list "get" "list" "watch" }}
{{- $rules := list }}
{{- range $kind := include "shellac.kinds" (index . 0) | fromYaml }}
{{- $grants := list (list $kind.resource "" (append $read "patch")) }}
{{- $grants = append $grants (list $kind.resource "/status" (list "get" "patch" "update")) }}
{{- $grants = append $grants (list $kind.resource "/finalizers" (list "update")) }}
{{- range $kind.owns }}
{{- $grants = append $grants (list . "" (concat $read (list "create" "patch" "delete"))) }}
{{- end }}
{{- range concat ($kind.dependsOn | default list) ($kind.observes | default list) }}
{{- $grants = append $grants (list . "" $read) }}
{{- end }}
{{- range $grants }}
{{- $type := index . 0 }}
{{- if eq $clusterScoped ($type.clusterScoped | default false) }}
{{- $resources := list (print $type.plural (index . 1)) }}
{{- $rules = append $rules (dict "apiGroups" (list (include "shellac.group" $type)) "resources" $resources "verbs" (index . 2)) }}
{{- end }}
{{- end }}
{{- if not $clusterScoped }}
{{- $rules = concat $rules ($kind.rules | default list) }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create")) }}
{{- end }}
{{- end }}
{{- range uniq $rules }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* "cert-manager", "self-signed", or nothing when there are no webhooks. */}}
{{- define "shellac.certificate" -}}
{{- if not .Values.webhooks.enabled }}
{{- else if ne .Values.webhooks.certificate "auto" }}
{{- .Values.webhooks.certificate }}
{{- else }}
{{- .Capabilities.APIVersions.Has "cert-manager.io/v1" | ternary "cert-manager" "self-signed" }}
{{- end }}
{{- end }}

{{- define "shellac.host" -}}
{{ .Release.Name }}-operator.{{ .Release.Namespace }}.svc
{{- end }}
