{{- $name := include "relight.fullname" . }}
{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "relight.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "relight.selector" . | nindent 6 }}
  endpoints:
    - {port: probes, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "relight.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
{{- /* The Prometheus operator names the job after the Service. */}}
{{- $target := printf "job=%q, namespace=%q" $name .Release.Namespace }}
spec: {{- .Files.Get "alerts.yaml" | replace `job="relight"` $target | fromYaml | toYaml | nindent 2 }}
{{- end }}
