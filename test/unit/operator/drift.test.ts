// test/kubernetes/policies.test.ts has a real API server write the managed fields.
import { expect, test } from 'vitest';
import { takeOverFields } from '../../../operator/ownership/fields.ts';
import { APPLIED_HASH, satisfies, stamped } from '../../../operator/runtime/drift.ts';
import { claimHandAdditions } from '../../../operator/runtime/hand-additions.ts';

const BROKER = 'k:{"name":"broker"}';
const PORT = 'k:{"containerPort":9092,"protocol":"TCP"}';
const CONTAINER = { name: 'broker', image: 'tidemark:1', cpu: 0.5, ports: [{ containerPort: 9092, name: 'client' }] };
const DESIRED = stamped({ spec: { containers: [CONTAINER], tolerations: [{ key: 'own' }], secrets: [], rules: [] } });

/** As the API server stores it after the operator's apply and a webhook. `own` and `others` are the sets of its spec. */
function stored() {
  const ports = { [PORT]: { '.': {}, 'f:containerPort': {}, 'f:name': {} } };
  const broker = { '.': {}, 'f:name': {}, 'f:image': {}, 'f:cpu': {}, 'f:ports': ports };
  const own = { 'f:containers': { [BROKER]: broker }, 'f:tolerations': {}, 'f:rules': {} };
  const others = {};
  const managedFields = [
    { manager: 'tidemark-operator', operation: 'Apply', fieldsV1: { 'f:spec': own } },
    { manager: 'kubectl-edit', operation: 'Update', fieldsV1: { 'f:spec': Object.assign(others, { '.': {} }) } },
  ];
  const container = { ...CONTAINER, image: 'mirror/tidemark:1', cpu: '500m' };
  container.ports = [{ ...CONTAINER.ports[0], protocol: 'TCP' }];
  const spec = {
    containers: [{ name: 'sidecar' }, container],
    tolerations: [{ key: 'own' }, { key: 'policy' }],
    secrets: [{ name: 'mirror' }],
  };
  return { object: { metadata: { ...DESIRED.metadata, managedFields }, spec }, own, broker, others };
}

test('what the API server or a webhook has made of an apply is no drift, but an earlier apply is', () => {
  const { object } = stored();
  expect(satisfies(object, DESIRED)).toBe(true);
  expect(claimHandAdditions(object, DESIRED)).toBeUndefined();
  expect(satisfies(object, stamped({ spec: { ...DESIRED.spec, tolerations: [] } }))).toBe(false);
});

test.each([
  ['a value that a webhook rewrites', ({ broker }) => delete broker['f:image']],
  ['a list that is set as a whole', ({ own }) => delete own['f:tolerations']],
  ['an item', ({ object, own }) => object.spec.containers.pop() && delete own['f:containers']],
  [
    'a field of an item whose key has a default',
    ({ object, broker }) => delete object.spec.containers[1].ports[0].name && delete broker['f:ports'][PORT]['f:name'],
  ],
  [
    'a list that was empty',
    ({ object, own, others }) => {
      object.spec.rules = ['allow all'];
      delete own['f:rules'];
      others['f:rules'] = {};
    },
  ],
  ['the whole record, as by a restore', ({ object }) => delete object.metadata.managedFields],
])('it is drift if the operator has lost %s', (_, edit) => {
  const state = stored();
  edit(state);
  expect(satisfies(state.object, DESIRED)).toBe(false);
});

test('the operator claims the items that came from kubectl, so that its next apply removes them, and no others', () => {
  const { object, own, broker, others } = stored();
  const made = { '.': {}, 'f:name': {} };
  const debug = { 'k:{"name":"debug"}': made };
  const inspector = { 'k:{"containerPort":9229,"protocol":"TCP"}': made };
  const edited = { 'k:{"name":"sidecar"}': { 'f:image': {} } };
  others['f:containers'] = { ...debug, ...edited, [BROKER]: { 'f:ports': { [PORT]: made, ...inspector } } };
  const program = { manager: 'reloader', fieldsV1: { 'f:spec': { 'f:containers': { 'k:{"name":"agent"}': made } } } };
  object.metadata.managedFields.push(program);

  const { metadata } = claimHandAdditions(object, DESIRED);
  const withInspector = { ...broker, 'f:ports': { ...broker['f:ports'], ...inspector } };
  expect(metadata.managedFields.map(({ fieldsV1 }) => fieldsV1['f:spec'])).toEqual([
    { ...own, 'f:containers': { ...debug, [BROKER]: withInspector } },
    { '.': {}, 'f:containers': { ...edited, [BROKER]: { 'f:ports': { [PORT]: made } } } },
    program.fieldsV1['f:spec'],
  ]);
  expect(satisfies({ ...object, metadata }, DESIRED)).toBe(false);
  expect(claimHandAdditions({ ...object, metadata }, DESIRED)).toBeUndefined();
});

test.each([
  ['kubectl-create', { 'f:annotations': { [`f:${APPLIED_HASH}`]: {} } }],
  ['before-first-apply', { 'f:labels': {} }],
])('the operator takes over what %s is on record for, even beside a record of its own', async (manager, marked) => {
  const { object, own } = stored();
  const owners = { 'f:ownerReferences': { 'k:{"uid":"old"}': {} } };
  const spec = { 'f:containers': { ...own['f:containers'], 'k:{"name":"sidecar"}': { '.': {} } } };
  const controller = { manager: 'kube-controller-manager', subresource: 'status' };
  object.metadata.managedFields = [
    { manager: 'tidemark-operator', operation: 'Apply', fieldsV1: { 'f:metadata': owners } },
    { manager, operation: 'Update', fieldsV1: { 'f:metadata': marked, 'f:spec': spec } },
    controller,
  ];
  expect(claimHandAdditions(object, DESIRED)).toBeUndefined();
  const api = { patch: async (_kind, _object, change) => change };
  const taken = await takeOverFields(api, 'StatefulSet', object);
  const fieldsV1 = { 'f:metadata': { ...marked, ...owners }, 'f:spec': spec };
  expect(taken.metadata.managedFields).toEqual([
    { manager: 'tidemark-operator', operation: 'Apply', fieldsV1 },
    controller,
  ]);
  expect(await takeOverFields(api, 'StatefulSet', taken)).toBe(taken);
});
