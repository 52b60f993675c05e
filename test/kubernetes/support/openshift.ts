// What OpenShift's default constraint, restricted-v2, does to the ids of Pods. Its rule on owner references holds in the
// whole bed, and every test's namespace enforces the restricted Pod Security Standard.
import { expect } from 'vitest';
import { run, until } from './bed.ts';
import type { Namespace } from './namespace.ts';

/** OpenShift's start at a thousand million, but the bed has only ids of 16 bits. */
export const FIRST_ID = 20_000;
const IDS = 10_000;
const REFUSAL = 'unable to validate against any security context constraint';

export async function treatAsOpenShift(namespace: Namespace): Promise<void> {
  const ranges = ['uid-range', 'supplemental-groups'].map((name) => `openshift.io/sa.scc.${name}=${FIRST_ID}/${IDS}`);
  await namespace.kubectl('annotate', 'namespace', namespace.name, ...ranges);
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: 'restricted-v2' }];
  const expression = `([object.spec.?securityContext.?runAsUser, object.spec.?securityContext.?fsGroup] +
    (object.spec.containers + object.spec.?initContainers.orValue([])).map(each, each.?securityContext.?runAsUser))
    .all(id, !id.hasValue() || (id.value() >= ${FIRST_ID} && id.value() < ${FIRST_ID + IDS}))`;
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace.name } };
  await namespace.apply({
    ...{ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata },
    spec: {
      matchConstraints: { resourceRules, namespaceSelector },
      validations: [{ expression, message: REFUSAL, reason: 'Forbidden' }],
    },
  });
  await namespace.apply({
    ...{ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata },
    spec: { policyName: metadata.name, validationActions: ['Deny'] },
  });
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  const fixed = {
    securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ name: 'probe', image: 'probe', securityContext }],
  };
  await until(async () => expect(await tryPod(namespace, fixed)).toContain(REFUSAL));
}

/** The API server's refusal of a Pod, or nothing. */
export async function tryPod({ name }: Namespace, spec: object, ...flags: string[]): Promise<string> {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'probe' }, spec });
  const args = ['create', '-n', name, '--dry-run=server', '-f', '-', ...flags];
  return (await run('kubectl', args, { input, mayFail: true })).stderr;
}
