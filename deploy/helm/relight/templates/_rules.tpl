{{/* The daemon's permissions, by mode. docs/permissions.md says what each is for. */}}
{{- define "relight.daemonRules" }}
{{- $gates := has "gates" .Values.repair }}
{{- $orphans := has "orphans" .Values.repair }}
{{- $submits := or .Values.submit .Values.applications }}
# To record drivers, their executors and their exceptions, and to judge those that wait.
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [""], resources: [configmaps, services, persistentvolumeclaims], verbs: [get, list]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
{{- if $submits }}
# To submit, roll back and cancel.
- {apiGroups: [""], resources: [pods], verbs: [create, patch, delete]}
- {apiGroups: [""], resources: [configmaps, services], verbs: [create, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, patch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, get]}
# To wait for quota.
- {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list, watch]}
{{- end }}
{{- if or .Values.submit .Values.deleteEndedAfter }}
# To leave receipts, so that an outcome outlives its pod.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update, delete]}
{{- end }}
{{- if .Values.rbac.secrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get{{ if $submits }}, create{{ end }}]}
{{- end }}
{{- if $gates }}
# To lift Spark's gate.
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{- if $orphans }}
# To block the release of another journal's orphan before deleting it.
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
{{- end }}
{{- if or $orphans .Values.deleteEndedAfter }}
# To delete orphaned or ended drivers.
- {apiGroups: [""], resources: [pods], verbs: [delete]}
{{- end }}
{{- if or .Values.repair .Values.deleteEndedAfter .Values.applications }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- if .Values.rbac.volcano }}
- {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch{{ if $orphans }}, get, delete{{ end }}]}
{{- end }}
{{- if .Values.applications }}
{{- $both := "[sparkoperator.k8s.io, spark.apache.org]" }}
# To reconcile SparkApplications and schedules. Some clusters want `finalizers` of whoever names an owner.
- {apiGroups: {{ $both }}, resources: [sparkapplications], verbs: [get, list, watch, patch, delete]}
- {apiGroups: {{ $both }}, resources: [sparkapplications/status], verbs: [patch]}
- {apiGroups: {{ $both }}, resources: [sparkapplications/finalizers], verbs: [update]}
- {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [create]}
- {apiGroups: [sparkoperator.k8s.io], resources: [scheduledsparkapplications], verbs: [get, list, watch]}
- {apiGroups: [sparkoperator.k8s.io], resources: [scheduledsparkapplications/status], verbs: [patch]}
- {apiGroups: [sparkoperator.k8s.io], resources: [scheduledsparkapplications/finalizers], verbs: [update]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, get, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, get, delete]}
{{- range $value, $group := dict "volcano" "scheduling.volcano.sh" "schedulerPlugins" "scheduling.x-k8s.io" }}
{{- if get $.Values.rbac $value }}
- {apiGroups: [{{ $group }}], resources: [podgroups], verbs: [create, get, list, patch, delete]}
{{- end }}
{{- end }}
{{- if .Values.rbac.routes }}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes], verbs: [create, get, delete]}
{{- end }}
{{- end }}
{{- if .Values.sparkClusters }}
{{- $manage := "[get, list, watch, create, patch, delete]" }}
# To reconcile SparkClusters.
- {apiGroups: [spark.apache.org], resources: [sparkclusters], verbs: [get, list, watch]}
- {apiGroups: [spark.apache.org], resources: [sparkclusters/status], verbs: [patch]}
- {apiGroups: [""], resources: [services], verbs: {{ $manage }}}
- {apiGroups: [apps], resources: [statefulsets], verbs: {{ $manage }}}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: {{ $manage }}}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: {{ $manage }}}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: {{ $manage }}}
{{- end }}
{{- end }}

{{/* A create cannot be limited to a name. */}}
{{- define "relight.leaseRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "relight.lease" . | base | quote }}], verbs: [get, update]}
{{- end }}

{{/* What Spark itself needs in a driver. */}}
{{- define "relight.driverRules" }}
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete, deletecollection]}
- {apiGroups: [""], resources: [configmaps], verbs: [create, deletecollection]}
- {apiGroups: [""], resources: [services], verbs: [deletecollection]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, list, deletecollection]}
{{- end }}
