import { expect, test } from 'vitest';
import {
  changeCredentials,
  changeQuota,
  createAcl,
  declareUser,
  deleteUser,
} from '../../../broker/controller/decisions/access.ts';
import { Plan } from '../../../broker/controller/decisions/plan.ts';
import { decodeSnapshot, encodeSnapshot } from '../../../broker/metadata/commits.ts';
import { EMPTY_IMAGE } from '../../../broker/metadata/image.ts';
import { decoyCredential } from '../../../broker/security/sasl/scram-keys.ts';
import { aclOf } from '../../cluster/security/logins.ts';

const LIMITS = { 'max.users': 1, 'max.acls': 1, 'max.client.quotas': 2 };
const scram = { 'SCRAM-SHA-256': decoyCredential('SCRAM-SHA-256', 'ann', 'secret') };
const ANN = { name: 'ann', scram, acls: [aclOf('ann', 'Read Topic t')], rates: { producer_byte_rate: 5 } };
const quota = (entity: object) => ({ entity, set: { consumer_byte_rate: 7 }, remove: [] });

function full() {
  const plan = new Plan(EMPTY_IMAGE);
  declareUser(plan, LIMITS, ANN);
  changeQuota(plan, LIMITS, quota({ user: 'ann', clientId: null }));
  return new Plan(plan.image);
}

test('a snapshot keeps users, ACLs and quotas', () => {
  const { image } = full();
  expect([image.users.size, image.acls.size, image.quotas.size]).toEqual([1, 1, 2]);
  expect(decodeSnapshot(encodeSnapshot(image))).toEqual(image);
});

test('at a limit, more is refused by its name, and what is there can still be replaced', () => {
  const plan = full();
  const outcomes = [
    changeCredentials(plan, LIMITS, { name: 'bob', set: scram, remove: [] }),
    createAcl(plan, LIMITS, aclOf('bob', 'Read Topic t')),
    changeQuota(plan, LIMITS, quota({ user: null })),
  ];
  expect(outcomes.map((outcome) => !outcome.ok && /max[\w.]+/.exec(outcome.message)?.[0])).toEqual(Object.keys(LIMITS));
  expect(plan.finish()).toEqual([]);
  expect(declareUser(plan, LIMITS, { ...ANN, acls: [aclOf('ann', 'Write Topic t')] }).ok).toBe(true);
  expect(plan.finish().map(({ type }) => type)).toEqual(['aclRemoved', 'acl']);
});

test('a declared user outlives its last credential, and a deleted one leaves nothing', () => {
  const plan = full();
  changeCredentials(plan, LIMITS, { name: 'ann', set: {}, remove: ['SCRAM-SHA-256'] });
  expect(plan.image.users.get('ann')?.scram).toEqual({});
  deleteUser(plan, 'ann');
  expect(plan.image).toEqual(EMPTY_IMAGE);
});
