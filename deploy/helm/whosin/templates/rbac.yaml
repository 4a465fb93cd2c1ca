{{- $library := dict "root" . "service" "library" }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "whosin.metadata" (dict "root" . "service" "workers") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "whosin.metadata" $library | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "whosin.metadata" $library | nindent 2 }}
rules:
  # Slices have generated names, so no rule can be narrower than the namespace.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "whosin.metadata" $library | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "whosin.name" $library }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "whosin.name" $library }}, namespace: {{ quote .Release.Namespace }}}
