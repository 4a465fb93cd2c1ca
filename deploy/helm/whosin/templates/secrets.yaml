{{- /* Each is made once: an upgrade looks up what is there and keeps it. */}}
{{- if not .Values.keys.secret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "whosin.keysSecret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "whosin.metadata" (dict "root" . "service" "keys") | nindent 2 }}
data:
  {{- range list "admin-key" "worker-secret" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) }}
  {{- end }}
{{- end }}

{{- $workerNames := list }}
{{- range include "whosin.workers" . | fromYamlArray }}
{{- $workerNames = append $workerNames (include "whosin.host" (dict "root" $ "service" .)) }}
{{- end }}
{{- /* Workers decode strangers' files, so they hold no key that could pass for the library's. */}}
{{- range $side, $names := dict "library" (include "whosin.libraryNames" . | fromJsonArray) "workers" $workerNames }}
{{- if and $.Values.tls.enabled (not (get $.Values.tls (print $side "Secret"))) }}
{{- $this := dict "root" $ "service" (print $side "-tls") }}
{{- $kept := lookup "v1" "Secret" $.Release.Namespace (include "whosin.name" $this) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "whosin.metadata" $this | nindent 2 }}
  annotations: {names: {{ join " " $names | quote }}}
{{- if eq (dig "metadata" "annotations" "names" "" $kept) (join " " $names) }}
data: {{ toJson $kept.data }}
{{- else }}
{{- $days := 3650 }}
{{- $authority := genCA (print "Whosin " $side " authority") $days }}
{{- $certificate := genSignedCert (print "Whosin " $side) nil $names $days $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
{{- end }}
