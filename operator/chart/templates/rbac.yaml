{{- $name := printf "%s-operator" .Release.Name }}
{{- $selfSigned := eq (include "shellac.certificate" .) "self-signed" }}
{{- define "shellac.binding" }}
{{- $root := index . 0 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 1 }}, name: {{ index . 2 }}}
subjects:
  - {kind: ServiceAccount, name: {{ $root.Release.Name }}-operator, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "shellac.metadata" (list . "operator") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "shellac.metadata" (list . "replicas") | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
  {{- if .Values.webhooks.enabled }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Release.Name }}-webhook]
    verbs: [get{{ if $selfSigned }}, update{{ end }}]
  {{- end }}
  {{- if $selfSigned }}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "shellac.metadata" (list . "replicas") | nindent 2 }}
{{- include "shellac.binding" (list . "Role" (printf "%s-replicas" .Release.Name)) }}
{{- $clusterRules := include "shellac.rules" (list . true) }}
{{- if or $clusterRules $selfSigned (not .Values.watchNamespaces) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "shellac.labels" (list . nil) | nindent 4 }}
rules:
  {{- $clusterRules | nindent 2 }}
  {{- if $selfSigned }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ .Release.Name }}-webhook]
    verbs: [get, update]
  {{- end }}
  {{- if not .Values.watchNamespaces }}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  {{- include "shellac.rules" (list . false) | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "shellac.labels" (list . nil) | nindent 4 }}
{{- include "shellac.binding" (list . "ClusterRole" $name) }}
{{- end }}
{{- range $namespace := .Values.watchNamespaces }}
{{- range $kind := list "Role" "RoleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "shellac.labels" (list $ nil) | nindent 4 }}
{{- if eq $kind "Role" }}
rules:
  {{- include "shellac.rules" (list $ false) | nindent 2 }}
{{- else }}
{{- include "shellac.binding" (list $ "Role" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.rbac.aggregateRoles }}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
# Kubernetes passes the rights of view on to edit, and those of edit on to admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels:
    {{- include "shellac.labels" (list $ (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true")) | nindent 4 }}
rules:
  {{- range include "shellac.kinds" $ | fromYaml }}
  - apiGroups: [{{ include "shellac.group" .resource | quote }}]
    resources: [{{ .resource.plural }}, {{ .resource.plural }}/scale]
    verbs: {{ toJson $verbs }}
  {{- end }}
{{- end }}
{{- end }}
