{{- $certificate := include "shellac.certificate" . }}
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
        {{- include "shellac.labels" . | nindent 8 }}
      annotations:
        shellac.varnish/extra-kinds: {{ toJson .Values.extraKinds | sha256sum | trunc 16 | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ required "image: name the image that `make image` built, such as --set image=REGISTRY/shellac:TAG" .Values.image | quote }}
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
            - --workers={{ .Values.workers }}
            - --batch-size={{ .Values.batchSize }}
            - --run-timeout={{ .Values.runTimeout }}
            - --lease-duration={{ .Values.leaseDuration }}
            - --log-level={{ .Values.logging.level }}
            - --log-format={{ .Values.logging.format }}
            {{- if $certificate }}
            - --webhook-port=9443
            - --webhook-name={{ .Release.Name }}-webhook
            {{- end }}
            {{- if eq $certificate "self-signed" }}
            - --webhook-self-signed={{ include "shellac.host" . }}
            {{- end }}
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}}
            {{- $settings := dict "IMAGE" .Values.image "AGENT_IMAGE" .Values.agentImage "VARNISH_IMAGE" .Values.varnishImage }}
            {{- with .Values.website }}
            {{- $_ := merge $settings (dict "NGINX_IMAGE" .nginxImage "WEBSITE_HOST" .host "WEBSITE_INGRESS_CLASS" .ingressClassName) }}
            {{- end }}
            {{- range $name, $value := $settings }}
            {{- if $value }}
            - {name: SHELLAC_{{ $name }}, value: {{ $value | quote }}}
            {{- end }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if $certificate }}
            - {name: webhooks, containerPort: 9443}
            {{- end }}
          startupProbe: {httpGet: {path: /ready, port: metrics}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 180}
          readinessProbe: {httpGet: {path: /ready, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 10, failureThreshold: 6}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.extraKinds }}
            - {name: kinds, mountPath: /etc/shellac/kinds, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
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
