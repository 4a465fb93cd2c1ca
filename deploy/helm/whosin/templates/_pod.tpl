{{/* What the restricted Pod Security level asks of a pod, and where it may run. */}}
{{- define "whosin.pod" -}}
{{- $settings := include "whosin.settings" . | fromYaml -}}
enableServiceLinks: false # they would add variables that start with WHOSIN_
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $settings $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "whosin.container" -}}
{{- $values := .root.Values -}}
{{- $resources := (include "whosin.settings" . | fromYaml).resources -}}
{{- $tag := $values.image.tag | default .root.Chart.AppVersion -}}
{{- if has .service $values.gpu.services -}}
{{- $tag = $values.gpu.tag | default (print $tag "-gpu") -}}
{{- $resources = merge $resources (dict "limits" (dict $values.gpu.resource 1)) -}}
{{- end -}}
image: {{ print (required "Set image.repository to where you pushed the image." $values.image.repository) ":" $tag | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
resources:
  {{- range $kind, $amounts := $resources }}
  {{ $kind }}:
    {{- range $name, $amount := $amounts }}
    {{- if $amount }}
    {{ $name }}: {{ toJson $amount }}
    {{- end }}
    {{- end }}
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A list's items, a line each. */}}
{{- define "whosin.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end }}
