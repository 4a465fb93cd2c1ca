{{- range $service, $_ := .Values.services }}
{{- $this := dict "root" $ "service" $service }}
{{- $settings := include "whosin.settings" $this | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "whosin.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: {{ $settings.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "whosin.selector" $this | nindent 6 }}
{{- if $settings.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "whosin.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "whosin.name" $this }}}
  minReplicas: {{ $settings.autoscaling.minReplicas }}
  maxReplicas: {{ max $settings.autoscaling.minReplicas $settings.autoscaling.maxReplicas }}
  metrics:
    - type: ContainerResource # a mesh's sidecar does not count
      containerResource:
        name: cpu
        container: {{ $service }}
        target: {type: Utilization, averageUtilization: {{ $settings.autoscaling.targetCpu }}}
    {{- /* An autoscaler that cannot read one of its metrics never scales down. */}}
    {{- $hasAdapter := $.Capabilities.APIVersions.Has "external.metrics.k8s.io/v1beta1" }}
    {{- with and (eq $service "jobs") $hasAdapter $settings.autoscaling.targetBacklog }}
    - type: External
      external:
        metric: {name: whosin_backlog}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
{{- end }}
{{- end }}
