{{/* Most helpers take a dict with `root` and `service`. This one takes the root. */}}
{{- define "whosin.prefix" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-whosin") (contains "whosin" .Release.Name) -}}
{{- /* A Service's name starts with a letter, has no dot, and must have room for -library-replicas. */ -}}
{{- regexReplaceAll "^([0-9])" $name "w$1" | replace "." "-" | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{- define "whosin.name" -}}
{{ include "whosin.prefix" .root }}-{{ .service }}
{{- end }}

{{- define "whosin.host" -}}
{{ include "whosin.name" . }}.{{ .root.Release.Namespace }}.svc
{{- end }}

{{- define "whosin.selector" -}}
app.kubernetes.io/name: whosin
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .service }}
{{- end }}

{{- define "whosin.labels" -}}
{{ include "whosin.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "whosin.metadata" -}}
name: {{ include "whosin.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "whosin.labels" . | nindent 2 }}
{{- end }}

{{- define "whosin.workers" -}}
[detection, recognition, clothing, fusion]
{{- end }}

{{- define "whosin.keysSecret" -}}
{{ .Values.keys.secret | default (print (include "whosin.prefix" .) "-keys") }}
{{- end }}

{{/* Here `service` is library or workers. */}}
{{- define "whosin.tlsSecret" -}}
{{ get .root.Values.tls (print .service "Secret") | default (print (include "whosin.name" .) "-tls") }}
{{- end }}

{{/* The names by which the library is reached, as a JSON list. Takes the root. */}}
{{- define "whosin.libraryNames" -}}
{{- $names := .Values.names -}}
{{- range list "library" "library-replicas" -}}
{{- $name := print (include "whosin.prefix" $) "-" . -}}
{{- $near := print $name "." $.Release.Namespace -}}
{{- $names = concat $names (list (print $near ".svc") (print $near ".svc.cluster.local") $near $name) -}}
{{- end -}}
{{- append $names "localhost" | uniq | toJson -}}
{{- end }}

{{/* Jobs run in a library's process too, but one that no Service leads to. */}}
{{- define "whosin.hasDatabase" -}}
{{- if has .service (list "library" "jobs") }}true{{ end -}}
{{- end }}

{{/* A service's own settings laid over the defaults, as YAML. Jobs start from the library's. */}}
{{- define "whosin.settings" -}}
{{- $services := deepCopy .root.Values.services -}}
{{- $inherited := ternary $services.library dict (eq .service "jobs") -}}
{{ mergeOverwrite (deepCopy .root.Values.defaults) $inherited (get $services .service) | toYaml }}
{{- end }}
