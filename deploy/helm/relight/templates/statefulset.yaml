{{- if and .Values.tls.clientCertificates (not .Values.tls.secretName) }}
{{- fail "tls.clientCertificates needs tls.secretName" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "relight.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "relight.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel  # or an upgrade could not replace a pod that never became ready
  serviceName: {{ include "relight.fullname" . }}
  selector:
    matchLabels: {{- include "relight.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "relight.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "relight.serviceAccount" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false  # each driver has a Service, and thousands would overflow the environment
      terminationGracePeriodSeconds: 30  # above --drain-timeout
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: relight
          {{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen={{ .Values.listen.host }}:{{ .Values.listen.port }}
            - --probe-listen={{ .Values.listen.host }}:{{ .Values.listen.probePort }}
            {{- range include "relight.namespaces" . | splitList " " }}
            - {{ empty . | ternary "--all-namespaces" (printf "--namespace=%s" .) }}
            {{- end }}
            {{- if .Values.auth.kubernetes }}
            - --kubernetes-auth
            {{- end }}
            {{- if .Values.auth.token }}
            - --token-file=/etc/relight/auth/token
            {{- end }}
            {{- if .Values.tls.disabled }}
            - --allow-token-without-tls
            {{- else }}
            - --tls-cert=/etc/relight/tls/tls.crt
            - --tls-key=/etc/relight/tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCertificates }}
            - --client-ca=/etc/relight/tls/ca.crt
            {{- end }}
            {{- with .Values.sparkVersion }}
            - {{ printf "--spark-version=%s" . | quote }}
            {{- end }}
            {{- with .Values.repair }}
            - --repair={{ join "," . }}
            {{- end }}
            {{- with .Values.deleteEndedAfter }}
            - {{ printf "--delete-ended-after=%s" . | quote }}
            {{- end }}
            {{- if .Values.sparkClusters }}
            - --spark-clusters
            {{- end }}
            {{- if .Values.applications }}
            - --applications
            {{- end }}
            {{- with include "relight.lease" . }}
            - --lease={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Not an option, so that `kubectl exec ... relight history` finds it too.
            - {name: RELIGHT_JOURNAL, value: /var/lib/relight/journal.db}
          ports:
            - {name: api, containerPort: {{ .Values.listen.port }}}
            - {name: probes, containerPort: {{ .Values.listen.probePort }}}
          startupProbe:  # a new release may have a large journal to migrate
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: journal, mountPath: /var/lib/relight}
            {{- if .Values.auth.token }}
            - {name: auth, mountPath: /etc/relight/auth, readOnly: true}
            {{- end }}
            {{- if not .Values.tls.disabled }}
            - {name: tls, mountPath: /etc/relight/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- if .Values.auth.token }}
        - {name: auth, secret: {secretName: {{ include "relight.tokenSecret" . | quote }}}}
        {{- end }}
        {{- with include "relight.tlsSecret" . }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: journal
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.journal.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.journal.size }}
