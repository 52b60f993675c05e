{{- if dig "enabled" true (.Values.crds | default dict) }}
# Generated from crds/ by `npx vitest run test/unit/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterstates.tidemark.dev
  {{- include "tidemark.definitionMetadata" . | nindent 2 }}
spec:
  group: tidemark.dev
  scope: Namespaced
  names:
    kind: ClusterState
    singular: clusterstate
    plural: clusterstates
    shortNames: []
    categories: []
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .metadata.labels.tidemark\.dev/cluster
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A cluster's metadata, written by its controller. Never edit one. The object named after the cluster is the head, and those named `<cluster>.<suffix>` hold its snapshot.
          type: object
          properties:
            state:
              type: object
              properties: {}
              description: The brokers' own format.
              x-kubernetes-preserve-unknown-fields: true
          required:
            - state
{{- end }}
