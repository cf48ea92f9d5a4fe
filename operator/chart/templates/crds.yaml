{{- /* Here and not in crds/, which Helm never upgrades. They are kept on uninstall: a CRD takes its caches with it. */}}
{{- range $name, $on := .Values.kinds }}
{{- if and $on $.Values.installCRDs }}
{{- range $file := eq $name "website" | ternary (list "website" "theme") (list $name) }}
{{- $crd := $.Files.Get (printf "files/%s.yaml" $file) | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- with $.Values.commonLabels }}
{{- $_ := set $crd.metadata "labels" . }}
{{- end }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
