{{- define "shellac.selector" -}}
app.kubernetes.io/name: shellac-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* (list $ more labels). The chart's own win, since selectors depend on them. */}}
{{- define "shellac.labels" -}}
{{- $root := index . 0 -}}
{{- $own := set (include "shellac.selector" $root | fromYaml) "app.kubernetes.io/version" $root.Chart.AppVersion -}}
{{ merge $own (index . 1 | default dict) $root.Values.commonLabels | toYaml }}
{{- end }}

{{/* (list $ suffix), and optionally more labels. */}}
{{- define "shellac.metadata" -}}
{{- $root := index . 0 -}}
name: {{ $root.Release.Name }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "shellac.labels" (list $root (slice . 2 | first)) | nindent 2 }}
{{- end }}

{{/* (list defaults changes), as JSON. A change replaces a whole field, and null removes it. */}}
{{- define "shellac.overlay" -}}
{{- $result := deepCopy (index . 0) }}
{{- range $field, $value := index . 1 }}
{{- $_ := set $result $field $value }}
{{- if kindIs "invalid" $value }}
{{- $_ := unset $result $field }}
{{- end }}
{{- end }}
{{- toJson $result }}
{{- end }}

{{/* (list registry image): the image in that registry, in place of the one that its name gives or implies. */}}
{{- define "shellac.inRegistry" -}}
{{- $registry := index . 0 | default "" | trimSuffix "/" }}
{{- $image := index . 1 }}
{{- if not (and $registry $image) }}
{{- $image }}
{{- else if hasPrefix (print $registry "/") $image }}
{{- $image }}
{{- else if regexMatch "^(localhost|[^/]*[.:][^/]*)/" $image }}
{{- $registry }}/{{ splitList "/" $image | rest | join "/" }}
{{- else }}
{{- $registry }}/{{ $image }}
{{- end }}
{{- end }}

{{- define "shellac.image" -}}
{{- $missing := "image: name the image that `make image` built, such as --set image=REGISTRY/shellac:TAG, or give image.repository" }}
{{- $image := required $missing .Values.image }}
{{- if kindIs "map" $image }}
{{- $parts := $image }}
{{- $image = include "shellac.inRegistry" (list $parts.registry (required $missing $parts.repository)) }}
{{- if regexMatch "[:@][^/]*$" $image }}
{{- fail "image.repository: leave out the tag and the digest, which go in image.tag and image.digest" }}
{{- end }}
{{- $image = print $image ":" ($parts.tag | default .Chart.AppVersion) }}
{{- with $parts.digest }}
{{- $image = print $image "@" . }}
{{- end }}
{{- end }}
{{- include "shellac.inRegistry" (list .Values.global.imageRegistry $image) }}
{{- end }}

{{/* (list $ registration), with the fields that `like` supplies, as JSON. */}}
{{- define "shellac.registration" -}}
{{- $root := index . 0 }}
{{- $own := index . 1 }}
{{- $base := dict }}
{{- with $own.like }}
{{- $file := $root.Files.Get (printf "kinds/%s.yaml" .) | required (printf "like: %s is not a built-in kind" .) }}
{{- $base = include "shellac.registration" (list $root (fromYaml $file)) | fromJson }}
{{- end }}
{{- include "shellac.overlay" (list $base $own) }}
{{- end }}

{{/* The registrations in force, by kind. The operator reads the same files, and also lets a later one win. */}}
{{- define "shellac.kinds" -}}
{{- if and .Values.kinds.website (not .Values.kinds.vinylcache) }}
{{- fail "kinds.website needs kinds.vinylcache, for a Website's cache" }}
{{- end }}
{{- $kinds := dict }}
{{- range $name, $on := .Values.kinds }}
{{- if $on }}
{{- $kind := include "shellac.registration" (list $ (dict "like" $name)) | fromJson }}
{{- $_ := set $kinds $kind.resource.kind $kind }}
{{- end }}
{{- end }}
{{- range $name, $given := .Values.extraKinds }}
{{- $kind := include "shellac.registration" (list $ $given) | fromJson }}
{{- if not (and ($kind.resource).kind $kind.playbook) }}
{{- fail (printf "extraKinds.%s: give a resource and a playbook, or name a built-in kind in like" $name) }}
{{- end }}
{{- $_ := set $kinds $kind.resource.kind $kind }}
{{- end }}
{{- if not $kinds }}
{{- fail "kinds: switch on at least one" }}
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
{{- if and (not $clusterScoped) (index . 0).Values.hostNetwork }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/portforward") "verbs" (list "get" "create")) }}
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
