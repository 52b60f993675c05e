{{- if dig "enabled" true (.Values.crds | default dict) }}
# Generated from crds/ by `npx vitest run test/unit/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topics.tidemark.dev
  {{- include "tidemark.definitionMetadata" . | nindent 2 }}
spec:
  group: tidemark.dev
  scope: Namespaced
  names:
    kind: Topic
    singular: topic
    plural: topics
    shortNames:
      - tmt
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
        - name: Partitions
          type: integer
          jsonPath: .status.partitions
        - name: Replicas
          type: integer
          jsonPath: .status.replicas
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
          description: A topic in a Tidemark cluster.
          type: object
          properties:
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$
                  description: The Cluster that holds the topic, in the same namespace. Cannot be changed once the topic exists.
                topicName:
                  description: The topic's name, if Kubernetes forbids it as `metadata.name`. Cannot be changed.
                  type: string
                  maxLength: 249
                  pattern: ^[a-zA-Z0-9._-]+$
                partitions:
                  description: How many partitions. Unset, the cluster's `num.partitions`. A topic can only gain partitions.
                  type: integer
                  minimum: 1
                  maximum: 100000
                replicas:
                  description: How many copies of each partition. Unset, a new topic gets the cluster's `default.replication.factor`, or else 3, or as many as there are brokers if that is fewer.
                  type: integer
                  minimum: 1
                  maximum: 1000
                leaderZones:
                  description: "The zones that lead the partitions, in turn: the first leads partition 0, the second partition 1."
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                autoBalance:
                  description: Whether its partitions may be moved to even out the load. `false` needs format 2. Unset, they may until somebody assigns them by hand.
                  type: boolean
                config:
                  default: {}
                  description: Topic settings, by Kafka's names. A setting that is not listed is reset to its default, unless that could delete records sooner.
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                paused:
                  description: While true, the operator changes nothing for this resource. It still carries out a deletion.
                  type: boolean
                deletionPolicy:
                  default: Retain
                  description: With `Delete`, deleting this resource also deletes the topic and its records.
                  type: string
                  enum:
                    - Retain
                    - Delete
              required:
                - cluster
              x-kubernetes-validations:
                - rule: "has(self.topicName) ? has(oldSelf.topicName) && self.topicName == oldSelf.topicName : !has(oldSelf.topicName)"
                  message: topicName cannot be changed, because a topic cannot be renamed; create another Topic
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
                topicId:
                  description: The id that Kafka clients see.
                  type: string
                partitions:
                  description: How many partitions the topic has.
                  type: integer
                replicas:
                  description: How many copies of each partition it has.
                  type: integer
                pendingPartitions:
                  description: Partitions that have yet to reach `replicas` or `leaderZones`.
                  type: integer
                underReplicatedPartitions:
                  description: Partitions with a replica that is out of sync.
                  type: integer
                underMinIsrPartitions:
                  description: Partitions with fewer replicas in sync than `min.insync.replicas`.
                  type: integer
                offlinePartitions:
                  description: Partitions with no leader.
                  type: integer
                creatingIn:
                  description: The Cluster that was asked to create the topic, until there is a `topicId`.
                  type: string
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 249
              message: a topic's name has at most 249 letters, digits, '.', '_' and '-'
            - rule: self.spec.cluster == oldSelf.spec.cluster || !has(oldSelf.status) || !has(oldSelf.status.topicId)
              message: cluster cannot be changed once the topic exists; create another Topic
              fieldPath: .spec.cluster
{{- end }}
