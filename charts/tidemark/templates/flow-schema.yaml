{{- if dig "enabled" true (.Values.flowSchema | default dict) }}
# Seats of their own at the API server, so that a flood of other requests delays no failover.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: tidemark
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  type: Limited
  limited:
    # As for Kubernetes' own leader-election level.
    nominalConcurrencyShares: 10
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 4, queueLengthLimit: 50}
---
# A FlowSchema can match neither an object's name nor a part of an account's. So it takes in the Leases of all service
# accounts in the namespaces that the operator serves. Each account is queued apart.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: tidemark
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  priorityLevelConfiguration: {name: tidemark}
  # After the schemas for Kubernetes' own components, which end at 900, and before service-accounts at 9000.
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        {{- range .Values.watchNamespaces }}
        - {kind: ServiceAccount, serviceAccount: {namespace: {{ quote . }}, name: "*"}}
        {{- else }}
        - {kind: Group, group: {name: "system:serviceaccounts"}}
        {{- end }}
      resourceRules:
        {{- $namespaces := .Values.watchNamespaces | default (list "*") | uniq | toJson }}
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: {{ $namespaces }}
        - apiGroups: [tidemark.dev]
          resources: [clusterstates]
          verbs: [get, create, update]
          namespaces: {{ $namespaces }}
{{- end }}
