# Generated from crds/ by `npx vitest run test/unit/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.tidemark.dev
  annotations:
    helm.sh/resource-policy: keep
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
      additionalPrinterColumns:
        - name: Brokers
          type: integer
          jsonPath: .spec.brokers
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
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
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
                  minimum: 1
                  maximum: 1000
                  description: How many brokers to run. It can be raised, but not lowered.
                storage:
                  type: object
                  properties:
                    size:
                      type: string
                      maxLength: 20
                      pattern: ^([1-9][0-9]*(\.[0-9]+)?|0\.[0-9]*[1-9][0-9]*)[MGTP]i?$
                      description: The size of each broker's volume, such as `10Gi`.
                    className:
                      description: The volumes' StorageClass. Unset, the default class. Cannot be changed.
                      type: string
                      minLength: 1
                      maxLength: 253
                  required:
                    - size
                  description: The volume of each broker.
                  x-kubernetes-validations:
                    - rule: "has(self.className) ? has(oldSelf.className) && self.className == oldSelf.className : !has(oldSelf.className)"
                      message: className cannot be changed, because volumes cannot move to another class
                image:
                  description: The brokers' image. Unset, the operator's own.
                  type: string
                  pattern: ^\S+$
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
                deletionPolicy:
                  default: Retain
                  description: With `Delete`, deleting this resource also deletes its volume claims and metadata.
                  type: string
                  enum:
                    - Retain
                    - Delete
              required:
                - brokers
                - storage
            status:
              type: object
              properties:
                observedGeneration:
                  description: The `metadata.generation` that this status describes.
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
                readyBrokers:
                  description: How many brokers are ready.
                  type: integer
                clusterId:
                  description: The id that Kafka clients see.
                  type: string
                controller:
                  description: The controller's Pod.
                  type: string
                underReplicatedPartitions:
                  description: Partitions with a replica that is out of sync.
                  type: integer
                offlinePartitions:
                  description: Partitions with no leader.
                  type: integer
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
              message: a Cluster's name has at most 40 lower-case letters, digits and '-', and starts with a letter
