{{- if dig "enabled" true (.Values.crds | default dict) }}
# Generated from crds/ by `npx vitest run test/unit/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.tidemark.dev
  {{- include "tidemark.definitionMetadata" . | nindent 2 }}
spec:
  group: tidemark.dev
  scope: Namespaced
  names:
    kind: Cluster
    singular: cluster
    plural: clusters
    shortNames:
      - tmc
    categories:
      - tidemark
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.brokers
          statusReplicasPath: .status.defaultPoolBrokers
      additionalPrinterColumns:
        - name: Brokers
          type: integer
          jsonPath: .status.brokers
        - name: Up
          type: integer
          jsonPath: .status.readyBrokers
        - name: Controller
          type: string
          jsonPath: .status.controller
        - name: URP
          type: integer
          jsonPath: .status.underReplicatedPartitions
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Degraded
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Warning
          type: string
          jsonPath: .status.conditions[?(@.type=="Warning")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: A cluster of Tidemark brokers.
          type: object
          properties:
            spec:
              type: object
              properties:
                brokers:
                  type: integer
                  minimum: 0
                  maximum: 1000
                  description: How many brokers to run, beside those of `pools`. Replicas are moved to new ones, and off those that go.
                pools:
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 50
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                        description: Its StatefulSet is `<cluster>-<name>`. Another name is another pool, to which the data moves.
                        x-kubernetes-validations:
                          - rule: self != 'default'
                            message: the top-level fields are the pool default; use another name
                      brokers:
                        type: integer
                        minimum: 0
                        maximum: 100
                        description: How many brokers it runs.
                      storage:
                        description: The volume of each of its brokers.
                        type: object
                        properties:
                          size:
                            description: Unset, `spec.storage.size`.
                            type: string
                            maxLength: 20
                            pattern: ^([1-9][0-9]*(\.[0-9]+)?|0\.[0-9]*[1-9][0-9]*)[MGTP]i?$
                          className:
                            description: Unset, `spec.storage.className`.
                            type: string
                            minLength: 1
                            maxLength: 253
                      resources:
                        description: In place of `spec.resources`.
                        type: object
                        properties:
                          requests:
                            description: What each broker is sure to get.
                            type: object
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                              pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                          limits:
                            description: The most that each broker may use.
                            type: object
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                              pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                      pod:
                        description: As `spec.pod`, and laid over that.
                        type: object
                        properties:
                          labels:
                            description: Added to the operator's own, which they cannot replace.
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            description: Added to the operator's own. Change one to restart the brokers.
                            type: object
                            additionalProperties:
                              type: string
                          nodeSelector:
                            description: As in a Pod.
                            type: object
                            additionalProperties:
                              type: string
                          tolerations:
                            description: As in a Pod.
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - Equal
                                    - Exists
                                value:
                                  type: string
                                effect:
                                  type: string
                                  enum:
                                    - NoSchedule
                                    - PreferNoSchedule
                                    - NoExecute
                                    - ""
                                tolerationSeconds:
                                  type: integer
                          affinity:
                            description: As in a Pod. A `podAntiAffinity` replaces the preference for different nodes.
                            type: object
                            properties: {}
                            x-kubernetes-preserve-unknown-fields: true
                          topologySpreadConstraints:
                            description: As in a Pod. They replace the preference for different zones.
                            type: array
                            items:
                              type: object
                              properties: {}
                              x-kubernetes-preserve-unknown-fields: true
                          priorityClassName:
                            description: As in a Pod.
                            type: string
                            minLength: 1
                          imagePullSecrets:
                            description: As in a Pod. Unset, the chart's.
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                              required:
                                - name
                          env:
                            description: As in a container. Added to the broker's variables.
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                value:
                                  type: string
                                valueFrom:
                                  type: object
                                  properties:
                                    secretKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    configMapKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    fieldRef:
                                      type: object
                                      properties:
                                        fieldPath:
                                          type: string
                                          minLength: 1
                                        apiVersion:
                                          type: string
                                      required:
                                        - fieldPath
                                    resourceFieldRef:
                                      type: object
                                      properties:
                                        resource:
                                          type: string
                                          minLength: 1
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-int-or-string: true
                                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                      required:
                                        - resource
                                    fileKeyRef:
                                      type: object
                                      properties: {}
                                      x-kubernetes-preserve-unknown-fields: true
                              required:
                                - name
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          volumes:
                            description: As in a Pod. Added to the operator's own.
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                configMap:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                            minLength: 1
                                          path:
                                            type: string
                                            minLength: 1
                                          mode:
                                            type: integer
                                            minimum: 0
                                        required:
                                          - key
                                          - path
                                    defaultMode:
                                      type: integer
                                      minimum: 0
                                    optional:
                                      type: boolean
                                  required:
                                    - name
                                secret:
                                  type: object
                                  properties:
                                    secretName:
                                      type: string
                                      minLength: 1
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                            minLength: 1
                                          path:
                                            type: string
                                            minLength: 1
                                          mode:
                                            type: integer
                                            minimum: 0
                                        required:
                                          - key
                                          - path
                                    defaultMode:
                                      type: integer
                                      minimum: 0
                                    optional:
                                      type: boolean
                                  required:
                                    - secretName
                                emptyDir:
                                  type: object
                                  properties:
                                    medium:
                                      type: string
                                    sizeLimit:
                                      x-kubernetes-int-or-string: true
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                persistentVolumeClaim:
                                  type: object
                                  properties:
                                    claimName:
                                      type: string
                                      minLength: 1
                                    readOnly:
                                      type: boolean
                                  required:
                                    - claimName
                                hostPath:
                                  type: object
                                  properties:
                                    path:
                                      type: string
                                      minLength: 1
                                    type:
                                      type: string
                                  required:
                                    - path
                                nfs:
                                  type: object
                                  properties:
                                    server:
                                      type: string
                                      minLength: 1
                                    path:
                                      type: string
                                      minLength: 1
                                    readOnly:
                                      type: boolean
                                  required:
                                    - server
                                    - path
                                image:
                                  type: object
                                  properties:
                                    reference:
                                      type: string
                                      minLength: 1
                                    pullPolicy:
                                      type: string
                                  required:
                                    - reference
                                csi:
                                  type: object
                                  properties:
                                    driver:
                                      type: string
                                      minLength: 1
                                    readOnly:
                                      type: boolean
                                    fsType:
                                      type: string
                                    volumeAttributes:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    nodePublishSecretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                      required:
                                        - name
                                  required:
                                    - driver
                                projected:
                                  type: object
                                  properties:
                                    sources:
                                      type: array
                                      items:
                                        type: object
                                        properties: {}
                                        x-kubernetes-preserve-unknown-fields: true
                                    defaultMode:
                                      type: integer
                                      minimum: 0
                                  required:
                                    - sources
                                downwardAPI:
                                  type: object
                                  properties:
                                    defaultMode:
                                      type: integer
                                      minimum: 0
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties: {}
                                        x-kubernetes-preserve-unknown-fields: true
                                ephemeral:
                                  type: object
                                  properties:
                                    volumeClaimTemplate:
                                      type: object
                                      properties: {}
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                    - volumeClaimTemplate
                              required:
                                - name
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          volumeMounts:
                            description: As in a container. Added to the broker's mounts.
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                mountPath:
                                  type: string
                                  minLength: 1
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                                mountPropagation:
                                  type: string
                              required:
                                - name
                                - mountPath
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - mountPath
                          sidecars:
                            description: As a Pod's `containers`. They run beside the broker.
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                image:
                                  type: string
                                  pattern: ^\S+$
                                imagePullPolicy:
                                  type: string
                                  enum:
                                    - Always
                                    - IfNotPresent
                                    - Never
                                command:
                                  type: array
                                  items:
                                    type: string
                                args:
                                  type: array
                                  items:
                                    type: string
                                workingDir:
                                  type: string
                                env:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      value:
                                        type: string
                                      valueFrom:
                                        type: object
                                        properties:
                                          secretKeyRef:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              key:
                                                type: string
                                                minLength: 1
                                              optional:
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          configMapKeyRef:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              key:
                                                type: string
                                                minLength: 1
                                              optional:
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          fieldRef:
                                            type: object
                                            properties:
                                              fieldPath:
                                                type: string
                                                minLength: 1
                                              apiVersion:
                                                type: string
                                            required:
                                              - fieldPath
                                          resourceFieldRef:
                                            type: object
                                            properties:
                                              resource:
                                                type: string
                                                minLength: 1
                                              containerName:
                                                type: string
                                              divisor:
                                                x-kubernetes-int-or-string: true
                                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                            required:
                                              - resource
                                          fileKeyRef:
                                            type: object
                                            properties: {}
                                            x-kubernetes-preserve-unknown-fields: true
                                    required:
                                      - name
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                envFrom:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                      configMapRef:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                          optional:
                                            type: boolean
                                        required:
                                          - name
                                      secretRef:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                          optional:
                                            type: boolean
                                        required:
                                          - name
                                ports:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      containerPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                      name:
                                        type: string
                                        minLength: 1
                                      protocol:
                                        type: string
                                        enum:
                                          - TCP
                                          - UDP
                                          - SCTP
                                      hostPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                      hostIP:
                                        type: string
                                    required:
                                      - containerPort
                                resources:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                volumeMounts:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      mountPath:
                                        type: string
                                        minLength: 1
                                      readOnly:
                                        type: boolean
                                      recursiveReadOnly:
                                        type: string
                                      subPath:
                                        type: string
                                      subPathExpr:
                                        type: string
                                      mountPropagation:
                                        type: string
                                    required:
                                      - name
                                      - mountPath
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - mountPath
                                volumeDevices:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      devicePath:
                                        type: string
                                        minLength: 1
                                    required:
                                      - name
                                      - devicePath
                                securityContext:
                                  type: object
                                  properties:
                                    runAsUser:
                                      type: integer
                                      minimum: 0
                                    runAsGroup:
                                      type: integer
                                      minimum: 0
                                    runAsNonRoot:
                                      type: boolean
                                    seccompProfile:
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                        localhostProfile:
                                          type: string
                                      required:
                                        - type
                                    appArmorProfile:
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                        localhostProfile:
                                          type: string
                                      required:
                                        - type
                                    seLinuxOptions:
                                      type: object
                                      properties:
                                        user:
                                          type: string
                                        role:
                                          type: string
                                        type:
                                          type: string
                                        level:
                                          type: string
                                    allowPrivilegeEscalation:
                                      type: boolean
                                    privileged:
                                      type: boolean
                                    readOnlyRootFilesystem:
                                      type: boolean
                                    capabilities:
                                      type: object
                                      properties:
                                        add:
                                          type: array
                                          items:
                                            type: string
                                        drop:
                                          type: array
                                          items:
                                            type: string
                                    procMount:
                                      type: string
                                startupProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                livenessProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                readinessProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                lifecycle:
                                  type: object
                                  properties:
                                    postStart:
                                      type: object
                                      properties:
                                        exec:
                                          type: object
                                          properties:
                                            command:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                            - command
                                        httpGet:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            path:
                                              type: string
                                            host:
                                              type: string
                                            scheme:
                                              type: string
                                            httpHeaders:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  name:
                                                    type: string
                                                    minLength: 1
                                                  value:
                                                    type: string
                                                required:
                                                  - name
                                                  - value
                                          required:
                                            - port
                                        tcpSocket:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            host:
                                              type: string
                                          required:
                                            - port
                                        sleep:
                                          type: object
                                          properties:
                                            seconds:
                                              type: integer
                                              minimum: 0
                                          required:
                                            - seconds
                                    preStop:
                                      type: object
                                      properties:
                                        exec:
                                          type: object
                                          properties:
                                            command:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                            - command
                                        httpGet:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            path:
                                              type: string
                                            host:
                                              type: string
                                            scheme:
                                              type: string
                                            httpHeaders:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  name:
                                                    type: string
                                                    minLength: 1
                                                  value:
                                                    type: string
                                                required:
                                                  - name
                                                  - value
                                          required:
                                            - port
                                        tcpSocket:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            host:
                                              type: string
                                          required:
                                            - port
                                        sleep:
                                          type: object
                                          properties:
                                            seconds:
                                              type: integer
                                              minimum: 0
                                          required:
                                            - seconds
                                    stopSignal:
                                      type: string
                                restartPolicy:
                                  type: string
                                resizePolicy:
                                  type: array
                                  items:
                                    type: object
                                    properties: {}
                                    x-kubernetes-preserve-unknown-fields: true
                                terminationMessagePath:
                                  type: string
                                terminationMessagePolicy:
                                  type: string
                                stdin:
                                  type: boolean
                                stdinOnce:
                                  type: boolean
                                tty:
                                  type: boolean
                              required:
                                - name
                                - image
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          initContainers:
                            description: "As in a Pod. One with `restartPolicy: Always` starts before the broker, and stops after it."
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                image:
                                  type: string
                                  pattern: ^\S+$
                                imagePullPolicy:
                                  type: string
                                  enum:
                                    - Always
                                    - IfNotPresent
                                    - Never
                                command:
                                  type: array
                                  items:
                                    type: string
                                args:
                                  type: array
                                  items:
                                    type: string
                                workingDir:
                                  type: string
                                env:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      value:
                                        type: string
                                      valueFrom:
                                        type: object
                                        properties:
                                          secretKeyRef:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              key:
                                                type: string
                                                minLength: 1
                                              optional:
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          configMapKeyRef:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              key:
                                                type: string
                                                minLength: 1
                                              optional:
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          fieldRef:
                                            type: object
                                            properties:
                                              fieldPath:
                                                type: string
                                                minLength: 1
                                              apiVersion:
                                                type: string
                                            required:
                                              - fieldPath
                                          resourceFieldRef:
                                            type: object
                                            properties:
                                              resource:
                                                type: string
                                                minLength: 1
                                              containerName:
                                                type: string
                                              divisor:
                                                x-kubernetes-int-or-string: true
                                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                            required:
                                              - resource
                                          fileKeyRef:
                                            type: object
                                            properties: {}
                                            x-kubernetes-preserve-unknown-fields: true
                                    required:
                                      - name
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                envFrom:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                      configMapRef:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                          optional:
                                            type: boolean
                                        required:
                                          - name
                                      secretRef:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                          optional:
                                            type: boolean
                                        required:
                                          - name
                                ports:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      containerPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                      name:
                                        type: string
                                        minLength: 1
                                      protocol:
                                        type: string
                                        enum:
                                          - TCP
                                          - UDP
                                          - SCTP
                                      hostPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                      hostIP:
                                        type: string
                                    required:
                                      - containerPort
                                resources:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                volumeMounts:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      mountPath:
                                        type: string
                                        minLength: 1
                                      readOnly:
                                        type: boolean
                                      recursiveReadOnly:
                                        type: string
                                      subPath:
                                        type: string
                                      subPathExpr:
                                        type: string
                                      mountPropagation:
                                        type: string
                                    required:
                                      - name
                                      - mountPath
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - mountPath
                                volumeDevices:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      devicePath:
                                        type: string
                                        minLength: 1
                                    required:
                                      - name
                                      - devicePath
                                securityContext:
                                  type: object
                                  properties:
                                    runAsUser:
                                      type: integer
                                      minimum: 0
                                    runAsGroup:
                                      type: integer
                                      minimum: 0
                                    runAsNonRoot:
                                      type: boolean
                                    seccompProfile:
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                        localhostProfile:
                                          type: string
                                      required:
                                        - type
                                    appArmorProfile:
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                        localhostProfile:
                                          type: string
                                      required:
                                        - type
                                    seLinuxOptions:
                                      type: object
                                      properties:
                                        user:
                                          type: string
                                        role:
                                          type: string
                                        type:
                                          type: string
                                        level:
                                          type: string
                                    allowPrivilegeEscalation:
                                      type: boolean
                                    privileged:
                                      type: boolean
                                    readOnlyRootFilesystem:
                                      type: boolean
                                    capabilities:
                                      type: object
                                      properties:
                                        add:
                                          type: array
                                          items:
                                            type: string
                                        drop:
                                          type: array
                                          items:
                                            type: string
                                    procMount:
                                      type: string
                                startupProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                livenessProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                readinessProbe:
                                  type: object
                                  properties:
                                    exec:
                                      type: object
                                      properties:
                                        command:
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - command
                                    httpGet:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        host:
                                          type: string
                                        scheme:
                                          type: string
                                        httpHeaders:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                              value:
                                                type: string
                                            required:
                                              - name
                                              - value
                                      required:
                                        - port
                                    tcpSocket:
                                      type: object
                                      properties:
                                        port:
                                          x-kubernetes-int-or-string: true
                                        host:
                                          type: string
                                      required:
                                        - port
                                    grpc:
                                      type: object
                                      properties:
                                        port:
                                          type: integer
                                          minimum: 1
                                          maximum: 65535
                                        service:
                                          type: string
                                      required:
                                        - port
                                    initialDelaySeconds:
                                      type: integer
                                      minimum: 0
                                    periodSeconds:
                                      type: integer
                                      minimum: 0
                                    timeoutSeconds:
                                      type: integer
                                      minimum: 0
                                    successThreshold:
                                      type: integer
                                      minimum: 0
                                    failureThreshold:
                                      type: integer
                                      minimum: 0
                                    terminationGracePeriodSeconds:
                                      type: integer
                                      minimum: 0
                                lifecycle:
                                  type: object
                                  properties:
                                    postStart:
                                      type: object
                                      properties:
                                        exec:
                                          type: object
                                          properties:
                                            command:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                            - command
                                        httpGet:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            path:
                                              type: string
                                            host:
                                              type: string
                                            scheme:
                                              type: string
                                            httpHeaders:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  name:
                                                    type: string
                                                    minLength: 1
                                                  value:
                                                    type: string
                                                required:
                                                  - name
                                                  - value
                                          required:
                                            - port
                                        tcpSocket:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            host:
                                              type: string
                                          required:
                                            - port
                                        sleep:
                                          type: object
                                          properties:
                                            seconds:
                                              type: integer
                                              minimum: 0
                                          required:
                                            - seconds
                                    preStop:
                                      type: object
                                      properties:
                                        exec:
                                          type: object
                                          properties:
                                            command:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                            - command
                                        httpGet:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            path:
                                              type: string
                                            host:
                                              type: string
                                            scheme:
                                              type: string
                                            httpHeaders:
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  name:
                                                    type: string
                                                    minLength: 1
                                                  value:
                                                    type: string
                                                required:
                                                  - name
                                                  - value
                                          required:
                                            - port
                                        tcpSocket:
                                          type: object
                                          properties:
                                            port:
                                              x-kubernetes-int-or-string: true
                                            host:
                                              type: string
                                          required:
                                            - port
                                        sleep:
                                          type: object
                                          properties:
                                            seconds:
                                              type: integer
                                              minimum: 0
                                          required:
                                            - seconds
                                    stopSignal:
                                      type: string
                                restartPolicy:
                                  type: string
                                resizePolicy:
                                  type: array
                                  items:
                                    type: object
                                    properties: {}
                                    x-kubernetes-preserve-unknown-fields: true
                                terminationMessagePath:
                                  type: string
                                terminationMessagePolicy:
                                  type: string
                                stdin:
                                  type: boolean
                                stdinOnce:
                                  type: boolean
                                tty:
                                  type: boolean
                              required:
                                - name
                                - image
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          securityContext:
                            description: As in a Pod. Each field replaces the operator's choice.
                            type: object
                            properties:
                              runAsUser:
                                type: integer
                                minimum: 0
                              runAsGroup:
                                type: integer
                                minimum: 0
                              runAsNonRoot:
                                type: boolean
                              seccompProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              appArmorProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              seLinuxOptions:
                                type: object
                                properties:
                                  user:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  level:
                                    type: string
                              fsGroup:
                                type: integer
                                minimum: 0
                              fsGroupChangePolicy:
                                type: string
                                enum:
                                  - OnRootMismatch
                                  - Always
                              supplementalGroups:
                                type: array
                                items:
                                  type: integer
                                  minimum: 0
                              supplementalGroupsPolicy:
                                type: string
                              seLinuxChangePolicy:
                                type: string
                              sysctls:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    value:
                                      type: string
                                  required:
                                    - name
                                    - value
                          containerSecurityContext:
                            description: The `securityContext` of the broker's container. Each field replaces the operator's choice.
                            type: object
                            properties:
                              runAsUser:
                                type: integer
                                minimum: 0
                              runAsGroup:
                                type: integer
                                minimum: 0
                              runAsNonRoot:
                                type: boolean
                              seccompProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              appArmorProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              seLinuxOptions:
                                type: object
                                properties:
                                  user:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  level:
                                    type: string
                              allowPrivilegeEscalation:
                                type: boolean
                              privileged:
                                type: boolean
                              readOnlyRootFilesystem:
                                type: boolean
                              capabilities:
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                              procMount:
                                type: string
                    required:
                      - name
                      - brokers
                  description: More brokers, with other volumes, resources or nodes. A pool that is removed is emptied first.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                demotedBrokers:
                  description: Ids of brokers that keep their replicas, and lead only where no other can.
                  maxItems: 1000
                  type: array
                  items:
                    type: integer
                    minimum: 0
                    maximum: 99999
                drainedBrokers:
                  description: Ids of brokers that are emptied, get no new replicas, and may then stop.
                  maxItems: 1000
                  type: array
                  items:
                    type: integer
                    minimum: 0
                    maximum: 99999
                autoBalance:
                  description: "Whether the controller moves leaders and replicas to even out the load. It needs format 2. Unset, it stays as it is: on in a new cluster, and off in an upgraded one."
                  type: boolean
                storage:
                  type: object
                  properties:
                    size:
                      type: string
                      maxLength: 20
                      pattern: ^([1-9][0-9]*(\.[0-9]+)?|0\.[0-9]*[1-9][0-9]*)[MGTP]i?$
                      description: The least size of each broker's volume, such as `10Gi`. Smaller volumes are grown.
                    className:
                      description: The volumes' StorageClass. Unset, the default class. Once there are volumes it can only name theirs, so add a pool to move to another.
                      type: string
                      minLength: 1
                      maxLength: 253
                  required:
                    - size
                  description: The volume of each broker.
                image:
                  description: The brokers' image. Unset, the operator's own.
                  type: string
                  pattern: ^\S+$
                format:
                  type: integer
                  minimum: 1
                  description: The least stored format. A cluster with an earlier one is upgraded once every Pod runs the current spec, and can then not be rolled back. Unset, a cluster keeps its format. A new one starts at the newest.
                  x-kubernetes-validations:
                    - rule: self >= oldSelf
                      message: a format never goes down. To withdraw an upgrade that has not happened yet, remove the field
                resources:
                  description: As a container's `resources`. Unset, a broker requests 100m of CPU and 256Mi of memory.
                  type: object
                  properties:
                    requests:
                      description: What each broker is sure to get.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                    limits:
                      description: The most that each broker may use.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                config:
                  default: {}
                  description: Broker settings, by Kafka's names.
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                pod:
                  type: object
                  properties:
                    labels:
                      description: Added to the operator's own, which they cannot replace.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Added to the operator's own. Change one to restart the brokers.
                      type: object
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: As in a Pod.
                      type: object
                      additionalProperties:
                        type: string
                    tolerations:
                      description: As in a Pod.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                              - Equal
                              - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              - ""
                          tolerationSeconds:
                            type: integer
                    affinity:
                      description: As in a Pod. A `podAntiAffinity` replaces the preference for different nodes.
                      type: object
                      properties: {}
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: As in a Pod. They replace the preference for different zones.
                      type: array
                      items:
                        type: object
                        properties: {}
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: As in a Pod.
                      type: string
                      minLength: 1
                    imagePullSecrets:
                      description: As in a Pod. Unset, the chart's.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                        required:
                          - name
                    env:
                      description: As in a container. Added to the broker's variables.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              secretKeyRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    minLength: 1
                                  optional:
                                    type: boolean
                                required:
                                  - name
                                  - key
                              configMapKeyRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    minLength: 1
                                  optional:
                                    type: boolean
                                required:
                                  - name
                                  - key
                              fieldRef:
                                type: object
                                properties:
                                  fieldPath:
                                    type: string
                                    minLength: 1
                                  apiVersion:
                                    type: string
                                required:
                                  - fieldPath
                              resourceFieldRef:
                                type: object
                                properties:
                                  resource:
                                    type: string
                                    minLength: 1
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                required:
                                  - resource
                              fileKeyRef:
                                type: object
                                properties: {}
                                x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                    volumes:
                      description: As in a Pod. Added to the operator's own.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                          configMap:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              items:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                    path:
                                      type: string
                                      minLength: 1
                                    mode:
                                      type: integer
                                      minimum: 0
                                  required:
                                    - key
                                    - path
                              defaultMode:
                                type: integer
                                minimum: 0
                              optional:
                                type: boolean
                            required:
                              - name
                          secret:
                            type: object
                            properties:
                              secretName:
                                type: string
                                minLength: 1
                              items:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                    path:
                                      type: string
                                      minLength: 1
                                    mode:
                                      type: integer
                                      minimum: 0
                                  required:
                                    - key
                                    - path
                              defaultMode:
                                type: integer
                                minimum: 0
                              optional:
                                type: boolean
                            required:
                              - secretName
                          emptyDir:
                            type: object
                            properties:
                              medium:
                                type: string
                              sizeLimit:
                                x-kubernetes-int-or-string: true
                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                          persistentVolumeClaim:
                            type: object
                            properties:
                              claimName:
                                type: string
                                minLength: 1
                              readOnly:
                                type: boolean
                            required:
                              - claimName
                          hostPath:
                            type: object
                            properties:
                              path:
                                type: string
                                minLength: 1
                              type:
                                type: string
                            required:
                              - path
                          nfs:
                            type: object
                            properties:
                              server:
                                type: string
                                minLength: 1
                              path:
                                type: string
                                minLength: 1
                              readOnly:
                                type: boolean
                            required:
                              - server
                              - path
                          image:
                            type: object
                            properties:
                              reference:
                                type: string
                                minLength: 1
                              pullPolicy:
                                type: string
                            required:
                              - reference
                          csi:
                            type: object
                            properties:
                              driver:
                                type: string
                                minLength: 1
                              readOnly:
                                type: boolean
                              fsType:
                                type: string
                              volumeAttributes:
                                type: object
                                additionalProperties:
                                  type: string
                              nodePublishSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                required:
                                  - name
                            required:
                              - driver
                          projected:
                            type: object
                            properties:
                              sources:
                                type: array
                                items:
                                  type: object
                                  properties: {}
                                  x-kubernetes-preserve-unknown-fields: true
                              defaultMode:
                                type: integer
                                minimum: 0
                            required:
                              - sources
                          downwardAPI:
                            type: object
                            properties:
                              defaultMode:
                                type: integer
                                minimum: 0
                              items:
                                type: array
                                items:
                                  type: object
                                  properties: {}
                                  x-kubernetes-preserve-unknown-fields: true
                          ephemeral:
                            type: object
                            properties:
                              volumeClaimTemplate:
                                type: object
                                properties: {}
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                              - volumeClaimTemplate
                        required:
                          - name
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                    volumeMounts:
                      description: As in a container. Added to the broker's mounts.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                          mountPath:
                            type: string
                            minLength: 1
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                          mountPropagation:
                            type: string
                        required:
                          - name
                          - mountPath
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - mountPath
                    sidecars:
                      description: As a Pod's `containers`. They run beside the broker.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                          image:
                            type: string
                            pattern: ^\S+$
                          imagePullPolicy:
                            type: string
                            enum:
                              - Always
                              - IfNotPresent
                              - Never
                          command:
                            type: array
                            items:
                              type: string
                          args:
                            type: array
                            items:
                              type: string
                          workingDir:
                            type: string
                          env:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                value:
                                  type: string
                                valueFrom:
                                  type: object
                                  properties:
                                    secretKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    configMapKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    fieldRef:
                                      type: object
                                      properties:
                                        fieldPath:
                                          type: string
                                          minLength: 1
                                        apiVersion:
                                          type: string
                                      required:
                                        - fieldPath
                                    resourceFieldRef:
                                      type: object
                                      properties:
                                        resource:
                                          type: string
                                          minLength: 1
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-int-or-string: true
                                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                      required:
                                        - resource
                                    fileKeyRef:
                                      type: object
                                      properties: {}
                                      x-kubernetes-preserve-unknown-fields: true
                              required:
                                - name
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          envFrom:
                            type: array
                            items:
                              type: object
                              properties:
                                prefix:
                                  type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    optional:
                                      type: boolean
                                  required:
                                    - name
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    optional:
                                      type: boolean
                                  required:
                                    - name
                          ports:
                            type: array
                            items:
                              type: object
                              properties:
                                containerPort:
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                name:
                                  type: string
                                  minLength: 1
                                protocol:
                                  type: string
                                  enum:
                                    - TCP
                                    - UDP
                                    - SCTP
                                hostPort:
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                hostIP:
                                  type: string
                              required:
                                - containerPort
                          resources:
                            type: object
                            properties:
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                          volumeMounts:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                mountPath:
                                  type: string
                                  minLength: 1
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                                mountPropagation:
                                  type: string
                              required:
                                - name
                                - mountPath
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - mountPath
                          volumeDevices:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                devicePath:
                                  type: string
                                  minLength: 1
                              required:
                                - name
                                - devicePath
                          securityContext:
                            type: object
                            properties:
                              runAsUser:
                                type: integer
                                minimum: 0
                              runAsGroup:
                                type: integer
                                minimum: 0
                              runAsNonRoot:
                                type: boolean
                              seccompProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              appArmorProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              seLinuxOptions:
                                type: object
                                properties:
                                  user:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  level:
                                    type: string
                              allowPrivilegeEscalation:
                                type: boolean
                              privileged:
                                type: boolean
                              readOnlyRootFilesystem:
                                type: boolean
                              capabilities:
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                              procMount:
                                type: string
                          startupProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          livenessProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          readinessProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          lifecycle:
                            type: object
                            properties:
                              postStart:
                                type: object
                                properties:
                                  exec:
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                      - command
                                  httpGet:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      path:
                                        type: string
                                      host:
                                        type: string
                                      scheme:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                            value:
                                              type: string
                                          required:
                                            - name
                                            - value
                                    required:
                                      - port
                                  tcpSocket:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      host:
                                        type: string
                                    required:
                                      - port
                                  sleep:
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        minimum: 0
                                    required:
                                      - seconds
                              preStop:
                                type: object
                                properties:
                                  exec:
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                      - command
                                  httpGet:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      path:
                                        type: string
                                      host:
                                        type: string
                                      scheme:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                            value:
                                              type: string
                                          required:
                                            - name
                                            - value
                                    required:
                                      - port
                                  tcpSocket:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      host:
                                        type: string
                                    required:
                                      - port
                                  sleep:
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        minimum: 0
                                    required:
                                      - seconds
                              stopSignal:
                                type: string
                          restartPolicy:
                            type: string
                          resizePolicy:
                            type: array
                            items:
                              type: object
                              properties: {}
                              x-kubernetes-preserve-unknown-fields: true
                          terminationMessagePath:
                            type: string
                          terminationMessagePolicy:
                            type: string
                          stdin:
                            type: boolean
                          stdinOnce:
                            type: boolean
                          tty:
                            type: boolean
                        required:
                          - name
                          - image
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                    initContainers:
                      description: "As in a Pod. One with `restartPolicy: Always` starts before the broker, and stops after it."
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                          image:
                            type: string
                            pattern: ^\S+$
                          imagePullPolicy:
                            type: string
                            enum:
                              - Always
                              - IfNotPresent
                              - Never
                          command:
                            type: array
                            items:
                              type: string
                          args:
                            type: array
                            items:
                              type: string
                          workingDir:
                            type: string
                          env:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                value:
                                  type: string
                                valueFrom:
                                  type: object
                                  properties:
                                    secretKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    configMapKeyRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        key:
                                          type: string
                                          minLength: 1
                                        optional:
                                          type: boolean
                                      required:
                                        - name
                                        - key
                                    fieldRef:
                                      type: object
                                      properties:
                                        fieldPath:
                                          type: string
                                          minLength: 1
                                        apiVersion:
                                          type: string
                                      required:
                                        - fieldPath
                                    resourceFieldRef:
                                      type: object
                                      properties:
                                        resource:
                                          type: string
                                          minLength: 1
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-int-or-string: true
                                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                                      required:
                                        - resource
                                    fileKeyRef:
                                      type: object
                                      properties: {}
                                      x-kubernetes-preserve-unknown-fields: true
                              required:
                                - name
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                          envFrom:
                            type: array
                            items:
                              type: object
                              properties:
                                prefix:
                                  type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    optional:
                                      type: boolean
                                  required:
                                    - name
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                    optional:
                                      type: boolean
                                  required:
                                    - name
                          ports:
                            type: array
                            items:
                              type: object
                              properties:
                                containerPort:
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                name:
                                  type: string
                                  minLength: 1
                                protocol:
                                  type: string
                                  enum:
                                    - TCP
                                    - UDP
                                    - SCTP
                                hostPort:
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                hostIP:
                                  type: string
                              required:
                                - containerPort
                          resources:
                            type: object
                            properties:
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$
                          volumeMounts:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                mountPath:
                                  type: string
                                  minLength: 1
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                                mountPropagation:
                                  type: string
                              required:
                                - name
                                - mountPath
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - mountPath
                          volumeDevices:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                devicePath:
                                  type: string
                                  minLength: 1
                              required:
                                - name
                                - devicePath
                          securityContext:
                            type: object
                            properties:
                              runAsUser:
                                type: integer
                                minimum: 0
                              runAsGroup:
                                type: integer
                                minimum: 0
                              runAsNonRoot:
                                type: boolean
                              seccompProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              appArmorProfile:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - RuntimeDefault
                                      - Localhost
                                      - Unconfined
                                  localhostProfile:
                                    type: string
                                required:
                                  - type
                              seLinuxOptions:
                                type: object
                                properties:
                                  user:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  level:
                                    type: string
                              allowPrivilegeEscalation:
                                type: boolean
                              privileged:
                                type: boolean
                              readOnlyRootFilesystem:
                                type: boolean
                              capabilities:
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                              procMount:
                                type: string
                          startupProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          livenessProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          readinessProbe:
                            type: object
                            properties:
                              exec:
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                                required:
                                  - command
                              httpGet:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  path:
                                    type: string
                                  host:
                                    type: string
                                  scheme:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                        value:
                                          type: string
                                      required:
                                        - name
                                        - value
                                required:
                                  - port
                              tcpSocket:
                                type: object
                                properties:
                                  port:
                                    x-kubernetes-int-or-string: true
                                  host:
                                    type: string
                                required:
                                  - port
                              grpc:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  service:
                                    type: string
                                required:
                                  - port
                              initialDelaySeconds:
                                type: integer
                                minimum: 0
                              periodSeconds:
                                type: integer
                                minimum: 0
                              timeoutSeconds:
                                type: integer
                                minimum: 0
                              successThreshold:
                                type: integer
                                minimum: 0
                              failureThreshold:
                                type: integer
                                minimum: 0
                              terminationGracePeriodSeconds:
                                type: integer
                                minimum: 0
                          lifecycle:
                            type: object
                            properties:
                              postStart:
                                type: object
                                properties:
                                  exec:
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                      - command
                                  httpGet:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      path:
                                        type: string
                                      host:
                                        type: string
                                      scheme:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                            value:
                                              type: string
                                          required:
                                            - name
                                            - value
                                    required:
                                      - port
                                  tcpSocket:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      host:
                                        type: string
                                    required:
                                      - port
                                  sleep:
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        minimum: 0
                                    required:
                                      - seconds
                              preStop:
                                type: object
                                properties:
                                  exec:
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                      - command
                                  httpGet:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      path:
                                        type: string
                                      host:
                                        type: string
                                      scheme:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                            value:
                                              type: string
                                          required:
                                            - name
                                            - value
                                    required:
                                      - port
                                  tcpSocket:
                                    type: object
                                    properties:
                                      port:
                                        x-kubernetes-int-or-string: true
                                      host:
                                        type: string
                                    required:
                                      - port
                                  sleep:
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        minimum: 0
                                    required:
                                      - seconds
                              stopSignal:
                                type: string
                          restartPolicy:
                            type: string
                          resizePolicy:
                            type: array
                            items:
                              type: object
                              properties: {}
                              x-kubernetes-preserve-unknown-fields: true
                          terminationMessagePath:
                            type: string
                          terminationMessagePolicy:
                            type: string
                          stdin:
                            type: boolean
                          stdinOnce:
                            type: boolean
                          tty:
                            type: boolean
                        required:
                          - name
                          - image
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                    securityContext:
                      description: As in a Pod. Each field replaces the operator's choice.
                      type: object
                      properties:
                        runAsUser:
                          type: integer
                          minimum: 0
                        runAsGroup:
                          type: integer
                          minimum: 0
                        runAsNonRoot:
                          type: boolean
                        seccompProfile:
                          type: object
                          properties:
                            type:
                              type: string
                              enum:
                                - RuntimeDefault
                                - Localhost
                                - Unconfined
                            localhostProfile:
                              type: string
                          required:
                            - type
                        appArmorProfile:
                          type: object
                          properties:
                            type:
                              type: string
                              enum:
                                - RuntimeDefault
                                - Localhost
                                - Unconfined
                            localhostProfile:
                              type: string
                          required:
                            - type
                        seLinuxOptions:
                          type: object
                          properties:
                            user:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            level:
                              type: string
                        fsGroup:
                          type: integer
                          minimum: 0
                        fsGroupChangePolicy:
                          type: string
                          enum:
                            - OnRootMismatch
                            - Always
                        supplementalGroups:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                        supplementalGroupsPolicy:
                          type: string
                        seLinuxChangePolicy:
                          type: string
                        sysctls:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              value:
                                type: string
                            required:
                              - name
                              - value
                    containerSecurityContext:
                      description: The `securityContext` of the broker's container. Each field replaces the operator's choice.
                      type: object
                      properties:
                        runAsUser:
                          type: integer
                          minimum: 0
                        runAsGroup:
                          type: integer
                          minimum: 0
                        runAsNonRoot:
                          type: boolean
                        seccompProfile:
                          type: object
                          properties:
                            type:
                              type: string
                              enum:
                                - RuntimeDefault
                                - Localhost
                                - Unconfined
                            localhostProfile:
                              type: string
                          required:
                            - type
                        appArmorProfile:
                          type: object
                          properties:
                            type:
                              type: string
                              enum:
                                - RuntimeDefault
                                - Localhost
                                - Unconfined
                            localhostProfile:
                              type: string
                          required:
                            - type
                        seLinuxOptions:
                          type: object
                          properties:
                            user:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            level:
                              type: string
                        allowPrivilegeEscalation:
                          type: boolean
                        privileged:
                          type: boolean
                        readOnlyRootFilesystem:
                          type: boolean
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        procMount:
                          type: string
                    serviceAccountAnnotations:
                      description: For the brokers' ServiceAccount, such as a cloud's role. All pools share it.
                      type: object
                      additionalProperties:
                        type: string
                  description: The brokers' Pods. A change restarts them, one at a time.
                tls:
                  type: object
                  properties:
                    secretName:
                      description: A Secret with `tls.crt`, `tls.key` and, unless the issuer is public, `ca.crt`, for the client and external listeners. Unset, the operator issues the certificate.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    externalSecretName:
                      description: The same, for the external listener only.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    extraHosts:
                      description: More names for the certificate that the operator issues.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^(\*\.)?[a-zA-Z0-9.-]+$
                    encryptPeers:
                      description: Whether brokers also speak TLS to each other. Unset, they do.
                      type: boolean
                  description: If present, even as `{}`, every port speaks TLS.
                authentication:
                  description: How clients inside Kubernetes log in. ACLs bind those who do. With `None`, or unset, every client may do everything. Once it names a login, it cannot be left out.
                  type: string
                  enum:
                    - None
                    - Scram
                    - Certificate
                external:
                  type: object
                  properties:
                    type:
                      type: string
                      enum:
                        - NodePort
                        - LoadBalancer
                      description: "The type of its Services: one to bootstrap, and one a broker."
                    authentication:
                      type: string
                      enum:
                        - None
                        - Scram
                        - Certificate
                      description: How its clients log in. With `None`, whoever can reach the Services can read and write every topic.
                    host:
                      description: What brokers advertise, with `{id}` for the broker's id. Unset, its node's or load balancer's address.
                      type: string
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9.-]|\{id\})+$
                    firstNodePort:
                      description: The bootstrap Service's node port. Broker 0 gets the next, and so on. Unset, Kubernetes chooses.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    trafficPolicy:
                      description: The Services' `externalTrafficPolicy`. Unset, `Local`. With `Cluster`, a port works on every node, but brokers see nodes in place of clients, so a `host` in an ACL matches no client.
                      type: string
                      enum:
                        - Local
                        - Cluster
                    annotations:
                      description: For each of the Services.
                      type: object
                      additionalProperties:
                        type: string
                    sourceRanges:
                      description: The CIDR ranges that load balancers let in. Unset, all. Only for `LoadBalancer`.
                      type: array
                      items:
                        type: string
                        minLength: 1
                  required:
                    - type
                    - authentication
                  description: A listener for clients outside Kubernetes.
                listeners:
                  maxItems: 10
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z][a-z0-9]{0,10}$
                        description: At most 11 lower-case letters and digits. A User's `listener` and `--listener` take it.
                      port:
                        type: integer
                        minimum: 1024
                        maximum: 65535
                        description: The port in the brokers' Pods.
                      tls:
                        description: If present, even as `{}`, it speaks TLS. Unset, it does if there is a `spec.tls`.
                        type: object
                        properties:
                          enabled:
                            description: With `false` it speaks plain text, whatever `spec.tls` says.
                            type: boolean
                          secretName:
                            description: A Secret with its certificate, as in `spec.tls`. Unset, the operator issues that.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      authentication:
                        type: string
                        enum:
                          - None
                          - Scram
                          - Certificate
                        description: How its clients log in.
                      openToAll:
                        description: "Must be true for `authentication: None` where another listener has a login. Whoever reaches this one may do everything, and no ACL binds them."
                        type: boolean
                      expose:
                        type: object
                        properties:
                          type:
                            type: string
                            enum:
                              - NodePort
                              - LoadBalancer
                              - Gateway
                            description: A Service of that type to bootstrap and one a broker, or TLSRoutes that put all behind one address.
                          gateway:
                            description: The Gateway that the routes attach to, by a TLS listener in the mode `Passthrough`.
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                description: The Gateway's name.
                              namespace:
                                description: Its namespace. Unset, the Cluster's.
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              sectionName:
                                description: One of its listeners. Unset, every one that fits.
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            required:
                              - name
                          host:
                            description: What brokers advertise, with `{id}` for the broker's id. Unset, its node's or load balancer's address.
                            type: string
                            maxLength: 253
                            pattern: ^([a-zA-Z0-9.-]|\{id\})+$
                          bootstrapHost:
                            description: The name that clients dial first. Unset, a node's or the load balancer's address, or for a Gateway `host` with `bootstrap` for `{id}`.
                            type: string
                            maxLength: 253
                            pattern: ^[a-zA-Z0-9.-]+$
                          port:
                            description: The port that clients dial. Unset, 443 for a Gateway, and the listener's own for load balancers.
                            type: integer
                            minimum: 1
                            maximum: 65535
                          firstNodePort:
                            description: The bootstrap Service's node port. Broker 0 gets the next, and so on. Unset, Kubernetes chooses.
                            type: integer
                            minimum: 1
                            maximum: 65535
                          trafficPolicy:
                            description: The Services' `externalTrafficPolicy`. Unset, `Local`. With `Cluster`, a port works on every node, but brokers see nodes in place of clients, so a `host` in an ACL matches no client.
                            type: string
                            enum:
                              - Local
                              - Cluster
                          sourceRanges:
                            description: The CIDR ranges that load balancers let in. Unset, all. Only for `LoadBalancer`.
                            type: array
                            items:
                              type: string
                              minLength: 1
                          annotations:
                            description: For each of the Services and routes.
                            type: object
                            additionalProperties:
                              type: string
                          bootstrapAnnotations:
                            description: For those that bootstrap.
                            type: object
                            additionalProperties:
                              type: string
                          brokerAnnotations:
                            description: For each broker's, with `{id}` in a value for its id.
                            type: object
                            additionalProperties:
                              type: string
                          brokers:
                            description: What differs for single brokers.
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - id
                            maxItems: 100
                            type: array
                            items:
                              type: object
                              properties:
                                id:
                                  type: integer
                                  minimum: 0
                                  description: The broker's id.
                                host:
                                  description: What it advertises.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-zA-Z0-9.-]+$
                                port:
                                  description: The port that it advertises. A load balancer also listens on it.
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                nodePort:
                                  description: Its Service's node port.
                                  type: integer
                                  minimum: 1
                                  maximum: 65535
                                annotations:
                                  description: For its Service and route, over the others.
                                  type: object
                                  additionalProperties:
                                    type: string
                              required:
                                - id
                        required:
                          - type
                        description: How clients outside Kubernetes reach it. Unset, it serves inside only.
                    required:
                      - name
                      - port
                      - authentication
                  description: More listeners for clients, beside the one on port 9092.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                paused:
                  description: While true, the operator changes nothing for this resource. It still carries out a deletion.
                  type: boolean
                deletionPolicy:
                  default: Retain
                  description: With `Delete`, deleting this resource also deletes its volume claims and metadata, and removing a broker deletes that broker's claim.
                  type: string
                  enum:
                    - Retain
                    - Delete
              required:
                - brokers
                - storage
              x-kubernetes-validations:
                - rule: has(self.tls) || ((!has(self.authentication) || self.authentication != 'Certificate') && (!has(self.external) || self.external.authentication != 'Certificate'))
                  message: "authentication by Certificate needs TLS; add tls: {}"
                - rule: has(self.authentication) || !has(oldSelf.authentication) || oldSelf.authentication == 'None'
                  message: "leaving out authentication would let every client do everything; keep it, or write authentication: None"
                - rule: "self.brokers + (has(self.pools) ? self.pools.map(pool, pool.brokers).sum() : 0) >= 1 && self.brokers + (has(self.pools) ? self.pools.map(pool, pool.brokers).sum() : 0) <= 1000"
                  message: a Cluster needs 1 to 1000 brokers, in spec.brokers and its pools together
                  fieldPath: .brokers
            status:
              default:
                observedGeneration: -1
              type: object
              properties:
                observedGeneration:
                  description: The `metadata.generation` that this status describes, or -1 until the operator has seen the resource.
                  type: integer
                conditions:
                  description: Whether it is `Ready`, and if not, why.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                bootstrap:
                  description: The address for clients.
                  type: string
                externalBootstrap:
                  description: The address for clients outside Kubernetes.
                  type: string
                externalBootstrapServers:
                  description: "Their `bootstrap.servers`: with node ports, up to three addresses, so that one broker may be down."
                  type: string
                listeners:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The listener's name.
                      bootstrap:
                        description: Its clients' `bootstrap.servers`, once that is known.
                        type: string
                    required:
                      - name
                  description: Every listener for clients, also `client` and `external`.
                brokers:
                  description: How many brokers have a Pod.
                  type: integer
                readyBrokers:
                  description: How many brokers are ready.
                  type: integer
                defaultPoolBrokers:
                  description: How many of `spec.brokers` have a Pod, for `kubectl scale`.
                  type: integer
                pools:
                  description: Each pool, also one that is being removed.
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        description: "`default` for the top-level fields."
                      firstId:
                        description: Its first broker's id. The others follow.
                        type: integer
                      brokers:
                        description: How many of its brokers have a Pod.
                        type: integer
                      readyBrokers:
                        description: How many are ready.
                        type: integer
                      replicas:
                        description: How many replicas they hold.
                        type: integer
                      className:
                        description: The StorageClass of their volumes.
                        type: string
                        maxLength: 253
                    required:
                      - name
                clusterId:
                  description: The id that Kafka clients see.
                  type: string
                format:
                  description: The stored format that the cluster writes.
                  type: integer
                controller:
                  description: The controller's Pod.
                  type: string
                underReplicatedPartitions:
                  description: Partitions with a replica that is out of sync.
                  type: integer
                underReplicatedSince:
                  format: date-time
                  description: Since when there have been such partitions, or no broker has served.
                  type: string
                offlinePartitions:
                  description: Partitions with no leader.
                  type: integer
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
              message: a Cluster's name has at most 40 lower-case letters, digits and '-', and starts with a letter
            - rule: "!has(self.spec.pools) || self.spec.pools.all(pool, size(self.metadata.name) + size(pool.name) < 52)"
              message: the names of a Cluster and of its pool may have 51 characters together
              fieldPath: .spec.pools
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.pools) || !has(self.spec.storage.className) || (has(oldSelf.spec.storage.className) && oldSelf.spec.storage.className == self.spec.storage.className) || !oldSelf.status.pools.exists(shown, shown.name == 'default' && has(shown.className) && shown.className != self.spec.storage.className)"
              message: className cannot be changed, because volumes cannot move to another class. Add a pool of that class, and set the brokers of this one to 0
              fieldPath: .spec.storage.className
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.pools) || !has(self.spec.pools) || self.spec.pools.all(pool, !(has(pool.storage) && has(pool.storage.className)) || (has(oldSelf.spec.pools) && oldSelf.spec.pools.exists(was, was.name == pool.name && has(was.storage) && has(was.storage.className) && was.storage.className == pool.storage.className)) || !oldSelf.status.pools.exists(shown, shown.name == pool.name && has(shown.className) && shown.className != pool.storage.className))"
              message: className cannot be changed, because volumes cannot move to another class. Add a pool of that class, and set the brokers of this one to 0
              fieldPath: .spec.pools
{{- end }}
