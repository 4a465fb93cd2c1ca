{{- define "whosin.dnsRule" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $library := dict "root" . "service" "library" }}
{{- range $service, $_ := .Values.services }}
{{- $this := dict "root" $ "service" $service }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "whosin.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "whosin.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would admit everyone, so an empty list gets no rule. */}}
  ingress:
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: metrics}]
    {{- end }}
  {{- if eq $service "library" }}
    {{- with $policy.clients }}
    - from: {{ toJson . }}
      ports: [{port: grpc}, {port: http}]
    {{- end }}
  egress:
    {{- include "whosin.dnsRule" . | nindent 4 }}
    - to:
        {{- range include "whosin.workers" $ | fromYamlArray }}
        - podSelector:
            matchLabels: {{- include "whosin.selector" (dict "root" $ "service" .) | nindent 14 }}
        {{- end }}
      ports: [{port: grpc}]
    {{- include "whosin.items" ($policy.libraryEgress | default (list dict)) | indent 4 }}
  {{- else }}
    - from:
        - podSelector:
            matchLabels: {{- include "whosin.selector" $library | nindent 14 }}
      ports: [{port: grpc}]
  {{- $ports := list }}
  {{- if and (include "whosin.hasModels" $this) (eq $.Values.models.source "hub") }}
  {{- $ports = append $ports (dict "port" 443) }}
  {{- end }}
  {{- with $.Values.telemetry.otlpEndpoint }}
  {{- $ports = append $ports (dict "port" (regexFind "[0-9]+$" . | int)) }}
  {{- end }}
  {{- with $ports }}
  egress:
    {{- include "whosin.dnsRule" . | nindent 4 }}
    - ports: {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
