import { expect, test } from 'vitest';
import { slipsOf } from '../../../apply/slips.ts';
import { describeProblems } from '../../../crds/problems.ts';

const THREE = { brokers: 3 };
const topic = (config: object, spec = {}, cluster: object = THREE) =>
  slipsOf({ kind: 'Topic', spec: { config, ...spec } }, cluster);
const user = (...acls: object[]) =>
  slipsOf({
    kind: 'User',
    spec: { acls: acls.map((acl) => ({ resourceType: 'Topic', operations: ['Read'], ...acl })) },
  });
const cluster = (spec: object) => slipsOf({ kind: 'Cluster', spec: { brokers: 3, storage: { size: '1Gi' }, ...spec } });
const external = { type: 'LoadBalancer', authentication: 'Scram' };
const exposed = (expose: object) => ({
  authentication: 'Scram',
  listeners: [{ name: 'public', port: 9095, authentication: 'Scram', expose }],
});
const BY_HOST = { resourceType: 'Topic', resourceName: 'a', operations: ['Read'], host: '10.0.0.1' };

test.each([
  [topic({ 'retention.ms': 7 }), /^spec.config\["retention.ms"\] is 7: .* that is 7ms.* as in 7d\.$/],
  [topic({ 'retention.ms': '604800' }), /10m4s800ms.* as in 7d/],
  [topic({ 'segment.ms': 3600 }), /as in 1h/],
  [topic({ 'retention.ms': 0 }), /For no limit, write -1/],
  [topic({ 'retention.bytes': 100 }), /only 100 bytes.* 100Mi/],
  [topic({ 'max.message.bytes': '1Gi' }), /socket.request.max.bytes of 100Mi/],
  [topic({ 'min.insync.replicas': 4 }), /only 3 replicas.* Write 2/],
  [topic({ 'min.insync.replicas': 2 }, { replicas: 2 }), /all 2 replicas/],
  [topic({ 'min.insync.replicas': 2 }, { replicas: 1 }), /counts as 1/],
  [
    topic({}, { replicas: 2 }, { brokers: 3, config: { 'min.insync.replicas': 2 } }),
    /^spec.replicas is 2: the cluster's/,
  ],
  [topic({}, { partitions: 3, replicas: 12 }, { brokers: 20 }), /did you mean partitions/],
  [topic({ 'cleanup.policy': 'compact', 'retention.ms': '1d' }), /lacks delete/],
  [topic({ 'delete.retention.ms': '30d' }), /not compacted/],
  [
    user({ resourceName: 'orders*' }),
    /^spec.acls\[0\].resourceName is "orders\*": .* "orders" with patternType: Prefixed/,
  ],
  [user({ resourceName: 'orders.*', patternType: 'Prefixed' }), /write "orders\." with/],
  [user({ resourceName: '*', patternType: 'Prefixed' }), /patternType: Literal/],
  [user({ resourceName: '*-events' }), /only by itself/],
  [user({ resourceName: 'a,b' }), /a rule for each topic/],
  [user({ resourceType: 'Group', resourceName: 'shop-' }), /add patternType: Prefixed/],
  [user({ resourceType: 'Group', resourceName: 'shop', operations: ['Write'] }), /does nothing/],
  [user({ resourceName: 'a' }, { resourceName: '*', operations: ['All'], permission: 'Deny' }), /a Deny always wins/],
  [slipsOf({ kind: 'User', spec: { quotas: { producerByteRate: 10 } } }), /as in 10Mi/],
  [cluster({ config: { 'log.retention.ms': 168 } }), /168ms/],
  [cluster({ config: { 'log.retention.hours': 604800000 } }), /counts hours.* write 7d/],
  [
    cluster({ config: { 'log.retention.hours': 1, 'log.retention.ms': '2h' } }),
    /hours"\] is 1: .*log.retention.ms is set/,
  ],
  [cluster({ brokers: 1, config: { 'default.replication.factor': 3 } }), /spec.brokers is only 1/],
  [cluster({ config: { 'min.insync.replicas': 3 } }), /all 3 replicas/],
  [cluster({ resources: { limits: { memory: '512m' } } }), /thousandths/],
  [cluster({ resources: { requests: { cpu: 500 } } }), /write 500m/],
  [cluster({ storage: { size: '10Mi' } }), /less than 64Mi free/],
  [cluster({ demotedBrokers: [3] }), /from 0 to 2/],
  [cluster({ external: { ...external, host: 'kafka.example.com' } }), /\{id\}/],
  [cluster({ external: { ...external, firstNodePort: 9092 } }), /30000/],
  [cluster({ ...exposed({ type: 'NodePort' }), authentication: undefined }), /port 9092 may do everything/],
  [cluster(exposed({ type: 'LoadBalancer', host: 'kafka.example.com' })), /listeners\[0\]\.expose\.host .*\{id\}/],
  [cluster(exposed({ type: 'NodePort', brokers: [{ id: 3 }] })), /no broker 3/],
  [
    slipsOf(
      { kind: 'User', spec: { listener: 'public', acls: [BY_HOST] } },
      { ...THREE, ...exposed({ type: 'Gateway' }) },
    ),
    /see the Gateway/,
  ],
])('slip %# is told, with its remedy', (slips, message) => {
  expect(slips).toHaveLength(1);
  expect(describeProblems(slips)).toMatch(message);
});

test.each([
  [topic({ 'retention.ms': '7ms', 'retention.bytes': '64Ki' })],
  [topic({ 'retention.ms': 600000, 'segment.ms': 86400000, 'retention.bytes': -1, 'min.insync.replicas': 2 })],
  [topic({ 'cleanup.policy': 'compact', 'retention.ms': 604800000, 'min.compaction.lag.ms': 0 })],
  [topic({ 'cleanup.policy': 'compact,delete', 'retention.ms': '1d', 'delete.retention.ms': '1h' })],
  [topic({ 'delete.retention.ms': '1h' }, {}, { brokers: 3, config: { 'log.cleanup.policy': 'compact' } })],
  [topic({ 'retention.ms': 'week', constructor: 1 })],
  [topic({ 'min.insync.replicas': 1 }, { replicas: 1 })],
  [
    user(
      { resourceName: '*' },
      { resourceName: 'secret', permission: 'Deny' },
      { resourceName: 'a-', patternType: 'Prefixed' },
    ),
  ],
  [user({ resourceType: 'Cluster', operations: ['IdempotentWrite'] })],
  [cluster({ resources: { requests: { cpu: '500m', memory: '2Gi' } }, config: { 'log.retention.hours': 2147483647 } })],
  [cluster({ external: { ...external, host: 'kafka-{id}.example.com', firstNodePort: 30000 }, demotedBrokers: [2] })],
])('case %# is no slip', (slips) => {
  expect(slips).toEqual([]);
});
