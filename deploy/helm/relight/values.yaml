image:
  repository: ""  # required: where you pushed deploy/Dockerfile's image
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# Where the jobs run. Each must exist, and gets a Role. Default: the release's namespace.
namespaces: []
# Instead, serve every namespace, with a ClusterRole.
allNamespaces: false

# The Spark in the jobs' images, such as "3.5.5", for requests that name none. Default: the newest that is tested.
sparkVersion: ""

# The modes. Each adds only the permissions that it needs. With none, the daemon reads and records.
submit: true  # take submissions and cancels over HTTP
repair: []  # act on these verdicts on foreign drivers: gates, orphans
deleteEndedAfter: ""  # delete a driver's pod this long after its end, such as 24h
sparkClusters: false  # reconcile Apache's SparkCluster resources
applications: false  # reconcile both operators' SparkApplications, and Kubeflow's schedules

# With `applications`, install each of their CRDs that the cluster lacks. They outlive the release.
installCRDs: true
# More than one needs `applications` or `sparkClusters`. One holds a Lease and reconciles, and each has its own journal.
replicas: 1
# NAMESPACE/NAME of that Lease. Give an operator's own to wait until it has stopped. Default: with one replica, none.
lease: ""

# More options of `relight serve`, such as --retain=30d or --selector=team=etl.
extraArgs: []

auth:
  # Kubernetes' tokens and RBAC decide who may do what. It binds a ClusterRole, system:auth-delegator.
  kubernetes: true
  token: true  # an administrator's; may be false only with `kubernetes` or tls.clientCertificates
  existingSecret: ""  # with the key `token`. Default: a random one, which upgrades keep. Set this under `helm template`
tls:
  # With tls.crt and tls.key. Default: one that the chart makes, which upgrades keep. Set this under `helm template`.
  secretName: ""
  clientCertificates: false  # take those that the ca.crt of secretName signed; `token` then needs one too
  disabled: false  # serve plain HTTP, token and all, for a service mesh that encrypts it

listen:
  host: 0.0.0.0  # "[::]" for IPv6
  port: 8080
  probePort: 8081  # probes and metrics, with no authentication

journal:
  size: 5Gi
  storageClassName: ""  # must be block or local storage. Default: the cluster's default

serviceAccount:
  create: true
  name: ""  # default: the release's full name
  annotations: {}
rbac:
  create: true
  secrets: false  # for submissions that give their driver credentials, and to judge stock drivers that have such
  volcano: false  # to find orphaned PodGroups and, with `applications`, to make them
  schedulerPlugins: false  # with `applications`, to make their PodGroups
  routes: false  # with `applications`, for the Gateway routes of Apache's
  # With `submit` or `applications`, a ServiceAccount for drivers, named FULLNAME-driver, in each of `namespaces`.
  drivers: true

# Both need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch  # or each start would open the journal to the group
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
