{{- if not (or .Values.auth.token .Values.auth.kubernetes .Values.tls.clientCertificates) }}
{{- fail "auth.token may be false only with auth.kubernetes or tls.clientCertificates, or anyone could use the daemon's permissions" }}
{{- end }}
{{- if and .Values.auth.token (not .Values.auth.existingSecret) }}
{{- $name := include "relight.tokenSecret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "relight.labels" . | nindent 4 }}
data:
  token: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
