{{- range $service, $_ := .Values.services }}
{{- $this := dict "root" $ "service" $service }}
{{- $settings := include "whosin.settings" $this | fromYaml }}
{{- $isLibrary := eq (include "whosin.hasDatabase" $this) "true" }}
{{- $mountsModels := and (include "whosin.hasModels" $this) (eq $.Values.models.source "volume") }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "whosin.metadata" $this | nindent 2 }}
spec:
  {{- if not $settings.autoscaling.enabled }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    {{- if eq $service "jobs" }}
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0} # their work can wait, and connections are few
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
    {{- end }}
  selector:
    matchLabels: {{- include "whosin.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "whosin.labels" $this | fromYaml) $settings.podLabels | toJson }}
      annotations: {{ merge $settings.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090" "prometheus.io/path" "/metrics") | toJson }}
    spec:
      {{- include "whosin.pod" $this | nindent 6 }}
      serviceAccountName: {{ include "whosin.prefix" $ }}-{{ ternary "library" "workers" $isLibrary }}
      automountServiceAccountToken: {{ $isLibrary }}
      {{- if and (has $service $.Values.gpu.services) $.Values.gpu.runtimeClassName }}
      runtimeClassName: {{ quote $.Values.gpu.runtimeClassName }}
      {{- end }}
      # 5 s for callers to hear of it, 20 for the calls under way, and 5 for background work.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "whosin.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $service }}
          {{- include "whosin.container" $this | nindent 10 }}
          {{- if eq $service "library" }}
          {{- /* Clients may call fusion too, and reach it through the library. */}}
          args: [serve, --service, library, --service, fusion, --no-jobs]
          {{- else }}
          args: [serve, --service, {{ ternary "library" $service $isLibrary }}]
          {{- end }}
          env: {{- include "whosin.environment" $this | trim | nindent 12 }}
          {{- if and $isLibrary $.Values.crops.secret }}
          envFrom:
            - secretRef: {name: {{ quote $.Values.crops.secret }}}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9090}
            {{- if $isLibrary }}
            - {name: http, containerPort: 8051}
            {{- end }}
          startupProbe: {grpc: {port: 50052}, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 300}
          readinessProbe: {grpc: {port: 50052}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 50052}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.tls.enabled }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- if $isLibrary }}
            - {name: workers-ca, mountPath: /workers-ca, readOnly: true}
            {{- end }}
            {{- end }}
            {{- if $mountsModels }}
            - {name: models, mountPath: /models, readOnly: true}
            {{- end }}
            {{- include "whosin.items" $settings.volumeMounts | indent 12 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $.Values.tls.enabled }}
        - name: tls
          secret:
            secretName: {{ include "whosin.tlsSecret" (dict "root" $ "service" (ternary "library" "workers" $isLibrary)) | quote }}
            defaultMode: 288 # 0440
        {{- if $isLibrary }}
        - name: workers-ca
          secret:
            secretName: {{ include "whosin.tlsSecret" (dict "root" $ "service" "workers") | quote }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- end }}
        {{- if $mountsModels }}
        - {{ merge (dict "name" "models") $.Values.models.volume | toJson }}
        {{- end }}
        {{- include "whosin.items" $settings.volumes | indent 8 }}
{{- end }}
