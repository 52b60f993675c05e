{{- $certificate := dict "ca.crt" ((.Values.webhook).caBundle | default "" | b64enc) }}
{{- if not (.Values.webhook).secretName }}
{{- /* Made once, and kept over upgrades. Its authority's key is thrown away. */}}
{{- $certificate = (lookup "v1" "Secret" .Release.Namespace "tidemark-webhook").data }}
{{- if not $certificate }}
{{- $host := printf "tidemark-webhook.%s.svc" .Release.Namespace }}
{{- $authority := genCA "Tidemark webhook" 36500 }}
{{- $leaf := genSignedCert "tidemark-webhook" nil (list $host) 36500 $authority }}
{{- $certificate = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: tidemark-webhook
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
type: kubernetes.io/tls
data: {{ toJson $certificate }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: tidemark-webhook
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  selector: {{- include "tidemark.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
# A drain leaves one replica to answer. If there is only one, it may go, or the drain would never end.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tidemark-evictions
  {{- include "tidemark.metadata" (list . (.Values.webhook).annotations) | nindent 2 }}
webhooks:
  - name: evictions.tidemark.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # While nobody can tell whether a broker may stop, it stays.
    failurePolicy: Fail
    timeoutSeconds: 15
    clientConfig:
      service: {name: tidemark-webhook, namespace: {{ .Release.Namespace | quote }}}
      {{- with get $certificate "ca.crt" }}
      caBundle: {{ . }}
      {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
    {{- with .Values.watchNamespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    matchConditions:
      # Other Pods must not depend on the operator, and an eviction does not carry its Pod's labels. But the Pod
      # events-0 is a broker only if the ServiceAccount events-broker may write the ClusterState events.
      # A pool's Pod, events-fast-100, does not tell where its Cluster's name ends, and a condition can afford only two
      # checks. So the operator binds the brokers' Role to one more name for each pool: events-fast.pool-broker.
      - name: is-a-broker
        expression: >-
          request.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?-[0-9]+$') &&
          [request.name.substring(0, request.name.lastIndexOf('-'))].all(owner,
            authorizer.serviceAccount(request.namespace, owner + '-broker')
              .group('tidemark.dev').resource('clusterstates').namespace(request.namespace).name(owner)
              .check('update').allowed() ||
            (request.name.matches('-[0-9]{3,}$') &&
              authorizer.serviceAccount(request.namespace, owner + '.pool-broker')
                .group('tidemark.dev').resource('clusterstates').namespace(request.namespace)
                .check('create').allowed()))
      # A rolling restart has asked the same question itself.
      - name: is-not-the-operator
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:tidemark-operator'
