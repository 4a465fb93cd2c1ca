{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $mesh := ternary dict ($policy.mesh | default dict) .Values.tls.enabled }}
{{- $tunnels := list }}
{{- range $mesh.tunnelPorts }}
{{- $tunnels = append $tunnels (dict "port" .) }}
{{- end }}
{{- $grpc := prepend $tunnels (dict "port" "grpc") }}
{{- range $service, $_ := .Values.services }}
{{- $this := dict "root" $ "service" $service }}
{{- $settings := include "whosin.settings" $this | fromYaml }}
{{- $egress := concat ($mesh.egress | default list) ($settings.extraEgress | default list) }}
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
      ports: [{port: metrics}{{ range $mesh.metricsPorts }}, {port: {{ . }}}{{ end }}]
    {{- end }}
    {{- if $mesh }}
    - ports: [{port: health}] # a mesh may relay kubelet's probes from an address of its own
    {{- end }}
    {{- include "whosin.items" $settings.extraIngress | indent 4 }}
  {{- if include "whosin.hasDatabase" $this }}
    {{- with and (eq $service "library") $policy.clients }}
    - from: {{ toJson . }}
      ports: {{ append $grpc (dict "port" "http") | toJson }}
    {{- end }}
    {{- $workers := list }}
    {{- range include "whosin.workers" $ | fromYamlArray }}
    {{- $labels := include "whosin.selector" (dict "root" $ "service" .) | fromYaml }}
    {{- $workers = append $workers (dict "podSelector" (dict "matchLabels" $labels)) }}
    {{- end }}
    {{- $egress = append $egress (dict "to" $workers "ports" $grpc) }}
    {{- $egress = concat $egress ($policy.libraryEgress | default (list dict)) }}
  {{- else }}
    - from:
        {{- range list "library" "jobs" }}
        - podSelector:
            matchLabels: {{- include "whosin.selector" (dict "root" $ "service" .) | nindent 14 }}
        {{- end }}
      ports: {{ toJson $grpc }}
    {{- if and (include "whosin.hasModels" $this) (eq $.Values.models.source "hub") }}
    {{- $egress = append $egress (dict "ports" (list (dict "port" 443))) }}
    {{- end }}
    {{- with $.Values.telemetry.otlpEndpoint }}
    {{- $egress = append $egress (dict "ports" (list (dict "port" (regexFind "[0-9]+$" . | int)))) }}
    {{- end }}
  {{- end }}
  {{- with $egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- include "whosin.items" . | indent 4 }}
  {{- end }}
{{- end }}
{{- end }}
