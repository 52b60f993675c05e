# The operator asks whether a broker's Pod would be refused. RBAC cannot limit `create` to such a dry run, so this does.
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
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:tidemark-operator'
  validations:
    - expression: request.?dryRun.orValue(false)
      message: the operator creates Pods only as a dry run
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
