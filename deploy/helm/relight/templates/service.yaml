apiVersion: v1
kind: Service
metadata:
  name: {{ include "relight.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "relight.labels" . | nindent 4 }}
spec:
  selector: {{- include "relight.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.listen.port }}, targetPort: api}
    - {name: probes, port: {{ .Values.listen.probePort }}, targetPort: probes}
