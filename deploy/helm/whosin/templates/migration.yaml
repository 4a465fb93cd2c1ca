{{- /* It has the library's settings, since those say how to reach the database. */}}
{{- $library := dict "root" . "service" "library" }}
{{- $this := dict "root" . "service" "migration" }}
{{- $settings := include "whosin.settings" $library | fromYaml }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "whosin.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{ merge (include "whosin.labels" $this | fromYaml) $settings.podLabels | toJson }}
      annotations: {{ toJson $settings.podAnnotations }}
    spec:
      {{- include "whosin.pod" $library | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: migration
          {{- include "whosin.container" $library | nindent 10 }}
          args: [migrate]
          env:
            {{- include "whosin.databaseVariable" . | indent 12 }}
            {{- include "whosin.items" $settings.env | indent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- include "whosin.items" $settings.volumeMounts | indent 12 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- include "whosin.items" $settings.volumes | indent 8 }}
