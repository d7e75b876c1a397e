{{- $account := include "relight.serviceAccount" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "relight.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}
{{- if .Values.rbac.create }}
{{- /* Named after the release's namespace too, since releases of one name may serve the same jobs. */}}
{{- $name := printf "%s-%s" (include "relight.fullname" .) .Release.Namespace }}
{{- range include "relight.namespaces" . | splitList " " }}
{{- include "relight.grant" (dict "root" $ "namespace" . "name" $name "rules" "relight.daemonRules"
                                  "account" $account "accountNamespace" $.Release.Namespace) }}
{{- end }}
{{- if .Values.auth.kubernetes }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-reviews
  labels: {{- include "relight.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- with include "relight.lease" . }}
{{- include "relight.grant" (dict "root" $ "namespace" (dir .) "name" (printf "%s-lease" $name) "rules" "relight.leaseRules"
                                  "account" $account "accountNamespace" $.Release.Namespace) }}
{{- end }}
{{- end }}
