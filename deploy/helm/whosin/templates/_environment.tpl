{{/* A dict's entries as variables, but for the empty ones. */}}
{{- define "whosin.variables" -}}
{{- range $name, $value := . }}
{{- if $value }}
- name: {{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "whosin.databaseVariable" }}
- name: WHOSIN_DATABASE
  valueFrom:
    secretKeyRef:
      name: {{ required "Set database.secret to a Secret that holds PostgreSQL's URL." .Values.database.secret | quote }}
      key: {{ quote .Values.database.key }}
{{- end }}

{{- define "whosin.environment" -}}
{{- $values := .root.Values -}}
{{- $settings := include "whosin.settings" . | fromYaml }}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- name: WHOSIN_CORES
  valueFrom:
    resourceFieldRef:
      resource: {{ if ($settings.resources.limits).cpu }}limits{{ else }}requests{{ end }}.cpu
      divisor: "1"
- name: WHOSIN_WORKER_SECRET
  valueFrom:
    secretKeyRef: {name: {{ include "whosin.keysSecret" .root | quote }}, key: worker-secret}
{{- include "whosin.variables" (dict
  "WHOSIN_HOST" $values.host
  "WHOSIN_GRPC_PORT" 50051
  "WHOSIN_HEALTH_PORT" 50052
  "WHOSIN_METRICS_PORT" 9090
  "WHOSIN_LOG_FORMAT" $values.telemetry.logFormat
  "OTEL_EXPORTER_OTLP_ENDPOINT" $values.telemetry.otlpEndpoint
  "OTEL_SERVICE_NAME" (print "whosin-" .service)
  "OTEL_RESOURCE_ATTRIBUTES" (print "k8s.namespace.name=" .root.Release.Namespace ",k8s.pod.name=$(POD_NAME)")
) }}
{{- if $values.tls.enabled }}
{{- include "whosin.variables" (dict "WHOSIN_TLS_CERTIFICATE" "/tls/tls.crt" "WHOSIN_TLS_KEY" "/tls/tls.key") }}
{{- else }}
{{- include "whosin.variables" (dict "WHOSIN_PLAINTEXT" true) }}
{{- end }}
{{- if include "whosin.hasDatabase" . }}
{{- include "whosin.libraryEnvironment" .root }}
{{- end }}
{{- if include "whosin.hasModels" . }}
{{- include "whosin.variables" (dict
  "WHOSIN_MODELS" (ternary "" "/models" (eq $values.models.source "hub"))
  "WHOSIN_PROVIDER" (ternary $values.gpu.provider "" (has .service $values.gpu.services))
) }}
{{- end }}
{{- if eq .service "recognition" }}
{{- include "whosin.variables" (dict
  "WHOSIN_RECOGNISER" $values.models.recogniser
  "WHOSIN_OTHER_RECOGNISERS" (join " " $values.models.otherRecognisers)
) }}
{{- end }}
{{- include "whosin.items" $settings.env }}
{{- end }}

{{- define "whosin.libraryEnvironment" -}}
{{- $workers := list -}}
{{- range include "whosin.workers" . | fromYamlArray -}}
{{- $host := include "whosin.host" (dict "root" $ "service" .) -}}
{{- $workers = append $workers (printf "%s=kubernetes:%s://%s:50051" . (ternary "grpcs" "grpc" $.Values.tls.enabled) $host) -}}
{{- end -}}
{{- $quota := list -}}
{{- range $name, $limit := .Values.quota -}}
{{- $quota = append $quota (printf "%s=%d" $name (int64 $limit)) -}}
{{- end -}}
{{- include "whosin.databaseVariable" . }}
- name: WHOSIN_ADMIN_KEY
  valueFrom:
    secretKeyRef: {name: {{ include "whosin.keysSecret" . | quote }}, key: admin-key}
{{- include "whosin.variables" (dict
  "WHOSIN_HTTP_PORT" 8051
  "WHOSIN_WORKERS" (join " " $workers)
  "WHOSIN_CA" (ternary "/workers-ca/ca.crt" "" .Values.tls.enabled)
  "WHOSIN_NAMES" (include "whosin.libraryNames" . | fromJsonArray | join " ")
  "WHOSIN_ORIGINS" (join " " .Values.origins)
  "WHOSIN_QUOTA" (join " " $quota)
  "WHOSIN_CROPS" .Values.crops.url
  "WHOSIN_JWKS_URL" .Values.platformTokens.jwksUrl
  "WHOSIN_JWT_ISSUER" .Values.platformTokens.issuer
  "WHOSIN_JWT_AUDIENCE" .Values.platformTokens.audience
) }}
{{- end }}

{{- define "whosin.hasModels" -}}
{{- if has .service (list "detection" "recognition") }}true{{ end -}}
{{- end }}
