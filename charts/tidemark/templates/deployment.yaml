apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark-operator
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "tidemark.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- $own := include "tidemark.ownLabels" . | fromYaml }}
      labels: {{- include "tidemark.texts" (list .Values.labels .Values.podLabels $own) | nindent 8 }}
      annotations: {{- include "tidemark.texts" (list .Values.podAnnotations) | nindent 8 }}
    spec:
      serviceAccountName: tidemark-operator
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      # Replicas share a node only if no other would have them: with one node, there is no skew.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          # A node that is cordoned, lost or reserved does not count.
          nodeTaintsPolicy: Honor
          # Nor do the Pods that an upgrade is about to replace.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "tidemark.selectorLabels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: webhook
          secret: {secretName: {{ (.Values.webhook).secretName | default "tidemark-webhook" | quote }}}
      containers:
        - name: operator
          image: {{ include "tidemark.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | quote }}
          # By default V8 sizes its heap by the machine, and a burst of work doubles the operator's memory.
          command: [node, --max-semi-space-size=2, --heap-growing-percent=20, /usr/local/bin/tidemark]
          args:
            - operator
            - {{ printf "--image=%s" (include "tidemark.image" .) | quote }}
            - {{ printf "--namespace=%s" .Release.Namespace | quote }}
            - {{ printf "--cluster-domain=%s" .Values.clusterDomain | quote }}
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            {{- range .Values.imagePullSecrets }}
            - {{ printf "--image-pull-secret=%s" .name | quote }}
            {{- end }}
          env:
            - {name: TIDEMARK_WATCH_NAMESPACES, value: {{ join "," .Values.watchNamespaces | quote }}}
            - {name: TIDEMARK_WEBHOOK_CERTIFICATE, value: /etc/tidemark/webhook}
            {{- if .Values.networkPolicy.enabled }}
            - {name: TIDEMARK_NETWORK_POLICY, value: {{ include "tidemark.networkAccess" . | quote }}}
            {{- end }}
            {{- if eq (include "tidemark.monitorsPlacedBy" .) "operator" }}
            - {name: TIDEMARK_MONITORS, value: tidemark-monitors}
            {{- end }}
          ports:
            - {name: admin, containerPort: 9644}
            - {name: webhook, containerPort: 10250}
          volumeMounts:
            - {name: webhook, mountPath: /etc/tidemark/webhook, readOnly: true}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
