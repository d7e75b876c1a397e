# Values for Apache Airflow's own Helm chart, with Celery workers: each gets the daemon as a sidecar, and a journal.
# Recent charts prefer these keys under workers.celery, and warn of it.
executor: CeleryExecutor
images:
  airflow:
    repository: registry.example.com/airflow-relight  # the Dockerfile beside this file
    tag: 3.1.8

workers:
  persistence:
    enabled: true  # makes the workers a StatefulSet, so that each keeps its claim
  volumeClaimTemplates:
    - metadata:
        name: relight
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
  env:
    - {name: RELIGHT_JOURNAL, value: /var/lib/relight/journal.db}
  extraVolumeMounts:
    - {name: relight, mountPath: /var/lib/relight}
  extraContainers:
    # The worker's image and user, since only its owner can read a journal.
    - name: relight
      image: registry.example.com/airflow-relight:3.1.8
      command: [/opt/relight/bin/relight]
      args:
        - serve
        - --namespace=etl  # where the jobs run
        - --listen=127.0.0.1:8480
        - --probe-listen=$(POD_IP):8481  # with IPv6, put the address in brackets
      env:
        - {name: RELIGHT_JOURNAL, value: /var/lib/relight/journal.db}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      ports:
        - {name: relight-probes, containerPort: 8481}
      livenessProbe:
        httpGet: {path: /healthz, port: relight-probes}
      volumeMounts:
        - {name: relight, mountPath: /var/lib/relight}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 256Mi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
