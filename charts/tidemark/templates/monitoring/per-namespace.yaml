{{- /* For a Prometheus that holds each PodMonitor and each rule to its own namespace. */}}
{{- $placedBy := include "tidemark.monitorsPlacedBy" . }}
{{- $values := .Values.monitoring }}
{{- $objects := dict }}
{{- if and $placedBy (include "tidemark.hasPodMonitors" .) }}
{{- $spec := include "tidemark.brokerMonitor" . | fromYaml }}
{{- $_ := set $objects "PodMonitor" (dict "labels" $values.podMonitors.labels "spec" $spec) }}
{{- end }}
{{- if and $placedBy (include "tidemark.hasAlerts" .) }}
{{- $spec := include "tidemark.rules" (list . "brokers") | fromYaml }}
{{- $_ := set $objects "PrometheusRule" (dict "labels" $values.alerts.labels "spec" $spec) }}
{{- end }}
{{- if eq $placedBy "chart" }}
{{- range $namespace := uniq .Values.watchNamespaces }}
{{- range $kind, $object := $objects }}
---
apiVersion: monitoring.coreos.com/v1
kind: {{ $kind }}
metadata:
  name: tidemark-brokers
  namespace: {{ quote $namespace }}
  {{- include "tidemark.monitoringMetadata" (list $ $object.labels) | nindent 2 }}
spec: {{- toYaml $object.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- else if $placedBy }}
# What the operator copies into each namespace that has a Cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark-monitors
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
data:
  {{- /* Without the release's own labels, by which Argo CD would take the copies for strays. */}}
  {{- $own := dict "app.kubernetes.io/name" "tidemark" "app.kubernetes.io/managed-by" "tidemark-operator" }}
  {{- range $kind, $object := $objects }}
  {{- $labels := include "tidemark.texts" (list $.Values.labels $own $object.labels) | fromYaml }}
  {{- $annotations := include "tidemark.texts" (list $.Values.annotations) | fromYaml }}
  {{ $kind }}: {{ dict "metadata" (dict "labels" $labels "annotations" $annotations) "spec" $object.spec | toJson | quote }}
  {{- end }}
---
# It also owns the copies, so that they go when the operator may no longer remove them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidemark-monitors
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
rules:
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules]
    resourceNames: [tidemark-brokers-copy]
    verbs: [create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [tidemark-monitors]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidemark-monitors
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidemark-monitors}
subjects:
  - {kind: ServiceAccount, name: tidemark-operator, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
