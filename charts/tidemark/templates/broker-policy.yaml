# RBAC can limit neither `create` to a name nor `delete` to a prefix, so this keeps brokers to their Cluster's objects.
# It stays when the release is uninstalled, as the brokers do.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidemark-brokers
  {{- include "tidemark.metadata" (list . (dict "helm.sh/resource-policy" "keep")) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tidemark.dev]
        apiVersions: ["*"]
        resources: [clusterstates]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [coordination.k8s.io]
        apiVersions: ["*"]
        resources: [leases]
        operations: [CREATE]
  matchConditions:
    # Other software has Leases and accounts with such names too, but no right to ClusterStates, or else every right.
    - name: by-a-broker
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':') &&
        request.userInfo.username.endsWith('-broker') &&
        (request.resource.resource == 'clusterstates' ||
          (authorizer.group('tidemark.dev').resource('clusterstates').namespace(request.namespace).check('create').allowed() &&
          !authorizer.group('tidemark.dev').resource('clusterstates').namespace(request.namespace).check('*').allowed()))
  variables:
    - name: account
      expression: request.userInfo.username.split(':')[3]
    - name: cluster
      expression: variables.account.substring(0, size(variables.account) - size('-broker'))
    - name: name
      expression: "request.operation == 'DELETE' ? oldObject.metadata.name : object.metadata.name"
  validations:
    # A Cluster's name has no dot, so no Cluster's prefix covers another's objects.
    - expression: >-
        request.resource.resource == 'leases'
          ? variables.name == variables.cluster + '-controller'
          : variables.name == variables.cluster || variables.name.startsWith(variables.cluster + '.')
      messageExpression: "'the brokers of the Cluster ' + variables.cluster + ' may write only its own objects'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidemark-brokers
  {{- include "tidemark.metadata" (list . (dict "helm.sh/resource-policy" "keep")) | nindent 2 }}
spec:
  policyName: tidemark-brokers
  validationActions: [Deny]
