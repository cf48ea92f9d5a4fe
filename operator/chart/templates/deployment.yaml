{{- $certificate := include "shellac.certificate" . }}
{{- $metricsPort := .Values.metricsPort | int }}
{{- $webhookPort := .Values.webhooks.port | int }}
{{- $tasks := .Values.deployTasks.configMap }}
{{- if and $certificate (eq $metricsPort $webhookPort) }}
{{- fail "webhooks.port: must differ from metricsPort" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shellac.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if le (int .Values.replicas) 1 }}
  # The new pod then inherits the old one's shard, and no object needs a new label.
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "shellac.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "shellac.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        shellac.varnish/extra-kinds: {{ toJson .Values.extraKinds | sha256sum | trunc 16 | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      enableServiceLinks: false
      {{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
      {{- if not .Values.platformAssignsIds }}
      {{- $_ := merge $security (dict "runAsUser" 65532 "runAsGroup" 65532) }}
      {{- end }}
      securityContext: {{ include "shellac.overlay" (list $security .Values.podSecurityContext) }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- $spreading := .Values.topologySpreadConstraints }}
      {{- if and (not $spreading) (gt (int .Values.replicas) 1) }}
      {{- $spreading = list (dict "topologyKey" "kubernetes.io/hostname") }}
      {{- end }}
      {{- with $spreading }}
      {{- $ownPods := dict "matchLabels" (include "shellac.selector" $ | fromYaml) }}
      {{- $defaults := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $ownPods }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ include "shellac.overlay" (list $defaults .) }}
        {{- end }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "shellac.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [shellac, operator]
          args:
            {{- range $name, $on := .Values.kinds }}
            {{- if $on }}
            - --kind={{ $name }}
            {{- end }}
            {{- end }}
            {{- range $name, $_ := .Values.extraKinds }}
            - --kind=/etc/shellac/kinds/{{ $name }}.yaml
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- if $tasks }}
            - --deploy-tasks=/etc/shellac/tasks
            {{- end }}
            - --workers={{ .Values.workers }}
            - --batch-size={{ .Values.batchSize }}
            {{- with .Values.upgradesAtOnce }}
            - --upgrades-at-once={{ . }}
            {{- end }}
            - --run-timeout={{ .Values.runTimeout }}
            - --lease-duration={{ .Values.leaseDuration }}
            {{- if ne $metricsPort 8080 }}
            - --metrics-port={{ $metricsPort }}
            {{- end }}
            - --log-level={{ .Values.logging.level }}
            - --log-format={{ .Values.logging.format }}
            {{- if $certificate }}
            - --webhook-port={{ $webhookPort }}
            - --webhook-name={{ .Release.Name }}-webhook
            {{- end }}
            {{- if eq $certificate "self-signed" }}
            - --webhook-self-signed={{ include "shellac.host" . }}
            {{- end }}
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}}
            {{- $registry := .Values.global.imageRegistry }}
            {{- $images := dict "AGENT_IMAGE" .Values.agentImage "VARNISH_IMAGE" .Values.varnishImage "NGINX_IMAGE" .Values.website.nginxImage }}
            {{- if $registry }}
            {{- $_ := merge $images (dict "DEFAULT_VARNISH_IMAGE" "docker.io/library/varnish:9.0" "NGINX_IMAGE" "docker.io/library/nginx:stable") }}
            {{- end }}
            {{- $settings := dict "IMAGE" (include "shellac.image" .) "WEBSITE_HOST" .Values.website.host "WEBSITE_INGRESS_CLASS" .Values.website.ingressClassName }}
            {{- range $name, $image := $images }}
            {{- $_ := set $settings $name (include "shellac.inRegistry" (list $registry ($image | default ""))) }}
            {{- end }}
            {{- if .Values.platformAssignsIds }}
            {{- $_ := set $settings "PLATFORM_ASSIGNS_IDS" "true" }}
            {{- end }}
            {{- if .Values.hostNetwork }}
            {{- /* No selector of a cache's NetworkPolicy matches a pod that has its node's address. */}}
            {{- $_ := set $settings "AGENT_ACCESS" "port-forward" }}
            {{- end }}
            {{- $env := dict }}
            {{- range $name, $value := $settings }}
            {{- if $value }}
            {{- $_ := set $env (print "SHELLAC_" $name) $value }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            {{- $_ := unset $env .name }}
            {{- end }}
            {{- range $name, $value := $env }}
            - {name: {{ $name }}, value: {{ $value | quote }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $metricsPort }}}
            {{- if $certificate }}
            - {name: webhooks, containerPort: {{ $webhookPort }}}
            {{- end }}
          startupProbe: {httpGet: {path: /ready, port: metrics}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 180}
          readinessProbe: {httpGet: {path: /ready, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 10, failureThreshold: 6}
          resources: {{ toJson .Values.resources }}
          {{- $security = dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{ include "shellac.overlay" (list $security .Values.securityContext) }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $tasks }}
            - {name: deploy-tasks, mountPath: /etc/shellac/tasks, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
            {{- if .Values.extraKinds }}
            - {name: kinds, mountPath: /etc/shellac/kinds, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        {{- if $tasks }}
        # Not optional: a check that the administrator asked for must not be left out in silence.
        - {name: deploy-tasks, configMap: {name: {{ $tasks | quote }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
        {{- if .Values.extraKinds }}
        - {name: kinds, configMap: {name: {{ .Release.Name }}-kinds}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "shellac.metadata" (list . "kinds") | nindent 2 }}
data:
  {{- range $name, $registration := .Values.extraKinds }}
  {{ $name }}.yaml: {{ toYaml $registration | toJson }}
  {{- end }}
{{- end }}
