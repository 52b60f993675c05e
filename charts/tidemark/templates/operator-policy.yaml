# RBAC can limit neither `create` to a dry run nor `delete` to the objects that the operator has made, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidemark-operator
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets, serviceaccounts], operations: [DELETE]}
      - {apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets], operations: [DELETE]}
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [roles, rolebindings], operations: [DELETE]}
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:tidemark-operator'
  validations:
    - expression: request.operation != 'CREATE' || request.?dryRun.orValue(false)
      message: the operator creates Pods only as a dry run
      reason: Forbidden
    - expression: >-
        request.operation != 'DELETE' ||
        (has(oldObject.metadata.labels) && 'app.kubernetes.io/managed-by' in oldObject.metadata.labels &&
          oldObject.metadata.labels['app.kubernetes.io/managed-by'] == 'tidemark-operator') ||
        (has(oldObject.metadata.labels) && 'tidemark.dev/cluster' in oldObject.metadata.labels) ||
        (has(oldObject.metadata.ownerReferences) &&
          oldObject.metadata.ownerReferences.exists(owner, owner.apiVersion.startsWith('tidemark.dev/')))
      message: the operator deletes only what it has made
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidemark-operator
  {{- include "tidemark.metadata" (list .) | nindent 2 }}
spec:
  policyName: tidemark-operator
  validationActions: [Deny]
