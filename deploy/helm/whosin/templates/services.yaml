{{- $library := dict "root" . "service" "library" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "whosin.metadata" $library | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "whosin.selector" $library | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" "grpc" .Values.tls.enabled }}}
    - {name: http, port: 8051, targetPort: http, appProtocol: {{ ternary "https" "http" .Values.tls.enabled }}}
{{- /* Callers choose among the pods of these themselves, so they need no address of their own. */}}
{{- range $service, $_ := omit .Values.services "jobs" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "whosin.metadata" (dict "root" $ "service" (ternary "library-replicas" $service (eq $service "library"))) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "whosin.selector" (dict "root" $ "service" $service) | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" "grpc" $.Values.tls.enabled }}}
{{- end }}
