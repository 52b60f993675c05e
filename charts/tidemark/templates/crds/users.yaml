{{- if dig "enabled" true (.Values.crds | default dict) }}
# Generated from crds/ by `npx vitest run test/unit/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: users.tidemark.dev
  {{- include "tidemark.definitionMetadata" . | nindent 2 }}
spec:
  group: tidemark.dev
  scope: Namespaced
  names:
    kind: User
    singular: user
    plural: users
    shortNames:
      - tmu
    categories:
      - tidemark
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .spec.cluster
        - name: Username
          type: string
          jsonPath: .status.username
        - name: Secret
          type: string
          jsonPath: .status.secretName
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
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
          description: A client of a Tidemark cluster, with its credentials, rights and quotas.
          type: object
          properties:
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$
                  description: The Cluster, in the same namespace. Cannot be changed once the user exists.
                listener:
                  default: Client
                  description: "Where it connects: `Client`, `External` or a name from the Cluster's `listeners`. That listener's `authentication` decides between a password and a certificate."
                  type: string
                  pattern: ^(Client|External|[a-z][a-z0-9]{0,10})$
                acls:
                  default: []
                  description: All that it may do. With none, it may do nothing.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      resourceType:
                        type: string
                        enum:
                          - Topic
                          - Group
                          - TransactionalId
                          - Cluster
                        description: What the rule is about.
                      resourceName:
                        description: Its name, or `*` for all. A `Cluster` has none.
                        type: string
                        minLength: 1
                        maxLength: 512
                      patternType:
                        default: Literal
                        description: How the name is matched.
                        type: string
                        enum:
                          - Literal
                          - Prefixed
                      operations:
                        minItems: 1
                        maxItems: 10
                        type: array
                        items:
                          type: string
                          enum:
                            - All
                            - Read
                            - Write
                            - Create
                            - Delete
                            - Alter
                            - Describe
                            - DescribeConfigs
                            - AlterConfigs
                            - IdempotentWrite
                        description: Some of `All`, `Read`, `Write`, `Create`, `Delete`, `Alter`, `Describe`, `DescribeConfigs`, `AlterConfigs`, `IdempotentWrite`.
                      permission:
                        default: Allow
                        description: A `Deny` wins over any `Allow`.
                        type: string
                        enum:
                          - Allow
                          - Deny
                      host:
                        default: "*"
                        description: The client's IP address, or a range such as `10.0.0.0/8`.
                        type: string
                        minLength: 1
                        maxLength: 64
                    required:
                      - resourceType
                      - operations
                    x-kubernetes-validations:
                      - rule: has(self.resourceName) == (self.resourceType != 'Cluster')
                        message: resourceName is required, except that a Cluster has none
                quotas:
                  description: Beyond these it is throttled.
                  type: object
                  properties:
                    producerByteRate:
                      description: The bytes a second that it may send to each broker, such as `10Mi`.
                      x-kubernetes-int-or-string: true
                      minimum: 1
                      pattern: ^([1-9][0-9]{0,5}(\.[0-9]+)?|0\.[1-9][0-9]*)[kKMG]i?B?$
                    consumerByteRate:
                      description: The bytes a second that it may fetch from each broker.
                      x-kubernetes-int-or-string: true
                      minimum: 1
                      pattern: ^([1-9][0-9]{0,5}(\.[0-9]+)?|0\.[1-9][0-9]*)[kKMG]i?B?$
                    requestPercentage:
                      description: The percentage of each broker's time that its requests may take. Needs format 2.
                      type: number
                      minimum: 0.001
                    controllerMutationRate:
                      description: The partitions a second that it may create or delete. Needs format 2.
                      type: number
                      minimum: 0.001
                secretName:
                  description: The Secret that the operator writes. Unset, the User's name. Cannot be changed.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                mountPath:
                  default: /etc/kafka-user
                  description: Where clients mount the Secret. `librdkafka.properties` names its other files by this path.
                  type: string
                  maxLength: 255
                  pattern: ^(\/[\w.-]+)+$
                deletionPolicy:
                  description: Whether its Secret stays when it is deleted, for a later User of the same name. Unset, it stays only if the Cluster is deleted too. The login ends either way.
                  type: string
                  enum:
                    - Retain
                    - Delete
                paused:
                  description: While true, the operator changes nothing for this resource. It still carries out a deletion.
                  type: boolean
              required:
                - cluster
              x-kubernetes-validations:
                - rule: "has(self.secretName) ? has(oldSelf.secretName) && self.secretName == oldSelf.secretName : !has(oldSelf.secretName)"
                  message: secretName cannot be changed; create another User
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
                username:
                  description: "Its name to the brokers: its own, or `CN=<name>` with a certificate."
                  type: string
                secretName:
                  description: The Secret with its credentials.
                  type: string
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 64
              message: a User's name has at most 64 characters
            - rule: self.spec.cluster == oldSelf.spec.cluster || !has(oldSelf.status) || !has(oldSelf.status.username)
              message: cluster cannot be changed once the user exists; create another User
              fieldPath: .spec.cluster
{{- end }}
