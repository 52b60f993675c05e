import { AlterConfigs } from '../../../broker/protocol/messages/alter-configs.ts';
import { AlterPartitionReassignments } from '../../../broker/protocol/messages/alter-partition-reassignments.ts';
import { AlterReplicaLogDirs } from '../../../broker/protocol/messages/alter-replica-log-dirs.ts';
import { ApiVersions } from '../../../broker/protocol/messages/api-versions.ts';
import { CreatePartitions } from '../../../broker/protocol/messages/create-partitions.ts';
import { CreateTopics } from '../../../broker/protocol/messages/create-topics.ts';
import { DeleteTopics } from '../../../broker/protocol/messages/delete-topics.ts';
import { DescribeCluster } from '../../../broker/protocol/messages/describe-cluster.ts';
import { DescribeConfigs } from '../../../broker/protocol/messages/describe-configs.ts';
import { DescribeLogDirs } from '../../../broker/protocol/messages/describe-log-dirs.ts';
import { DescribeTopicPartitions } from '../../../broker/protocol/messages/describe-topic-partitions.ts';
import { ElectLeaders } from '../../../broker/protocol/messages/elect-leaders.ts';
import { IncrementalAlterConfigs } from '../../../broker/protocol/messages/incremental-alter-configs.ts';
import { ListPartitionReassignments } from '../../../broker/protocol/messages/list-partition-reassignments.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { batchOf } from '../../support/batches.ts';
import { versionsOf } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only } from '../../support/wire-topic.ts';
import { type Scenario, type Side, settled } from './scenario.ts';

const [TOPIC, BROKER] = [2, 4];
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];
const timeoutMs = 30_000;

async function ownSettings(side: Side, resourceType: number, resourceName: string): Promise<object> {
  await settled(side);
  const resources = [{ resourceType, resourceName, configurationKeys: null }];
  const { configs } = only((await ask(side.port, DescribeConfigs, { resources })).results);
  return Object.fromEntries(
    configs.filter(({ configSource }) => configSource <= 2).map(({ name, value }) => [name, value]),
  );
}

export const ADMIN_SCENARIOS: Record<string, Scenario> = {
  async versions(side) {
    const named = { clientSoftwareName: 'test', clientSoftwareVersion: '1.0' };
    const errorOf = async (request: object) => (await ask(side.port, ApiVersions, request)).errorCode;
    await side.note('named', errorOf(named));
    await side.note('badly named', errorOf({ ...named, clientSoftwareName: 'a b' }));
    await side.note('a node without a cluster', errorOf({ ...named, nodeId: 0 }));
    await side.note('another cluster', errorOf({ ...named, nodeId: 0, clusterId: 'other' }));
    await side.ask('a later Metadata', { ...Metadata, maxVersion: 99 }, {});
    await side.ask('an unknown API', { ...Metadata, key: 999 }, {});
  },

  async metadata(side) {
    const { name, id } = await side.topic('metadata', {}, 2);
    for (const version of versionsOf(Metadata)) {
      const topics = [name, 'not legal', ...(version >= 4 ? ['missing'] : [])].map((each) => ({ name: each }));
      await side.ask(`v${version}`, Metadata, { topics, allowAutoTopicCreation: false }, version);
    }
    const operations = { includeClusterAuthorizedOperations: true, includeTopicAuthorizedOperations: true };
    await side.ask('operations', Metadata, { topics: [{ name }], ...operations }, 10);
    await side.ask('no topics', Metadata, { topics: [] });
    await side.ask('a topic twice', Metadata, { topics: [{ name }, { name }] });
    for (const version of [10, 12, 13]) {
      await side.ask(`v${version} by id`, Metadata, { topics: [{ topicId: id, name: null }] }, version);
    }
    await side.ask('an unknown id', Metadata, { topics: [{ topicId: side.missingTopic.id, name: null }] });
    await side.ask('an id and a name', Metadata, { topics: [{ topicId: id, name: null }, { name: 'missing' }] });
    const created = await eventually(async () => {
      const response = await ask(side.port, Metadata, { topics: [{ name: 'implicit' }] });
      return only(response.topics).errorCode === 0 && response;
    });
    await side.note('created by asking', created);

    for (const version of versionsOf(DescribeCluster)) {
      await side.ask(`cluster v${version}`, DescribeCluster, { includeClusterAuthorizedOperations: true }, version);
    }
    for (const endpointType of [0, 2, 9])
      await side.ask(`endpoints of type ${endpointType}`, DescribeCluster, { endpointType });

    const topics = [name, 'implicit', 'missing', 'not legal'].map((each) => ({ name: each }));
    const pages = {
      all: {},
      'first page': { responsePartitionLimit: 2 },
      'a page that ends with a topic': { responsePartitionLimit: 1 },
      'second page': { cursor: { topicName: name, partitionIndex: 1 } },
      'a cursor past the end': { cursor: { topicName: name, partitionIndex: 7 } },
      'a foreign cursor': { cursor: { topicName: 'other', partitionIndex: 0 } },
      'a negative cursor': { cursor: { topicName: name, partitionIndex: -1 } },
    };
    for (const [label, page] of Object.entries(pages))
      await side.ask(`partitions, ${label}`, DescribeTopicPartitions, { topics, ...page });
  },

  async 'creating topics'(side) {
    const create = async (label: string, topics: object[], rest = {}, version?: number) => {
      const filled = topics.map((topic) => ({
        name: label.replaceAll(' ', '-'),
        numPartitions: -1,
        replicationFactor: -1,
        ...topic,
      }));
      const response = await ask(side.port, CreateTopics, { topics: filled, ...rest }, version);
      const own = response.topics.map((each) => ({
        ...each,
        configs: each.configs?.filter(({ configSource }) => configSource === 1),
      }));
      await side.note(label, { topics: own });
    };
    const set = (name: string, value: string | null) => [{ configs: [{ name, value }] }];
    const assign = (...rows: [number, number[]][]) => [
      { assignments: rows.map(([partitionIndex, brokerIds]) => ({ partitionIndex, brokerIds })) },
    ];
    for (const version of versionsOf(CreateTopics))
      await create(`v${version}`, [{ numPartitions: 2, replicationFactor: 1 }], {}, version);
    await create('defaults', [{}]);
    await create('again', [{ name: 'defaults' }]);
    await create('twice', [{}, {}]);
    await create('only validated', set('retention.ms', '5'), { validateOnly: true });
    await create('after validation', [{ name: 'only-validated' }]);
    for (const name of [
      '',
      '.',
      '..',
      'a b',
      'é',
      'x'.repeat(250),
      'x'.repeat(249),
      'a.b',
      'a_b',
      '__cluster_metadata',
    ]) {
      await create(`named "${name.slice(0, 20)}" of ${name.length}`, [{ name }]);
    }
    for (const count of [0, -2, 2]) {
      await create(`${count} partitions`, [{ numPartitions: count }]);
      await create(`${count} replicas`, [{ replicationFactor: count }]);
    }
    await create('assigned', assign([1, [0]], [0, [0]]));
    await create('assigned and counted', [{ ...assign([0, [0]])[0], numPartitions: 1 }]);
    await create('assigned with a gap', assign([1, [0]]));
    await create('a partition assigned twice', assign([0, [0]], [0, [0]]));
    await create('assigned to a broker twice', assign([0, [0, 0]]));
    await create('assigned to no broker', assign([0, []]));
    await create('assigned to an unknown broker', assign([0, [7]]));
    const settings = [
      ['retention.mss', '1'],
      ['retention.ms', null],
      ['retention.ms', 'soon'],
      ['retention.ms', '-2'],
      ['retention.ms', ''],
      ['retention.bytes', '-2'],
      ['segment.bytes', '1024'],
      ['min.insync.replicas', '0'],
      ['min.insync.replicas', '5'],
      ['cleanup.policy', 'shred'],
      ['cleanup.policy', ''],
      ['compression.type', 'none'],
      ['compression.type', 'GZIP'],
      ['compression.gzip.level', '0'],
      ['compression.zstd.level', '23'],
      ['flush.messages', '0'],
      ['message.timestamp.type', 'createtime'],
      ['preallocate', 'yes'],
      ['leader.replication.throttled.replicas', '0:1,2'],
      ['leader.replication.throttled.replicas', '*'],
      ['message.format.version', '2.8'],
    ] as const;
    for (const [name, value] of settings) {
      const topics = [{ name: 'settings', numPartitions: 1, replicationFactor: 1, configs: [{ name, value }] }];
      const response = await ask(side.port, CreateTopics, { topics, validateOnly: true });
      await side.note(`${name}=${value}`, only(response.topics).errorCode);
    }
  },

  async 'growing and deleting topics'(side) {
    const { name, id } = await side.topic('growing');
    const grow = (label: string, topics: object[], rest = {}, version?: number) =>
      side.ask(
        label,
        CreatePartitions,
        { topics: topics.map((topic) => ({ name, assignments: null, ...topic })), timeoutMs, ...rest },
        version,
      );
    for (const version of versionsOf(CreatePartitions))
      await grow(`v${version}`, [{ count: version + 2 }], {}, version);
    for (const count of [5, 4, 0, -1]) await grow(`to ${count}`, [{ count }]);
    await grow('only validated', [{ count: 9 }], { validateOnly: true });
    await grow('no topic', [{ name: 'missing', count: 2 }]);
    await grow('twice', [{ count: 6 }, { count: 7 }]);
    for (const rows of [[], [[7]], [[0, 0]], [[]], [[0], [0]], [[0]]]) {
      await grow(`assigned ${JSON.stringify(rows)}`, [
        { count: 6, assignments: rows.map((brokerIds) => ({ brokerIds })) },
      ]);
    }

    for (const version of versionsOf(DeleteTopics)) {
      const topicNames = [(await side.topic(`deleted-${version}`)).name, 'missing', 'not legal'];
      await side.ask(
        `deleted in v${version}`,
        DeleteTopics,
        { topicNames, topics: topicNames.map((each) => ({ name: each })), timeoutMs },
        version,
      );
    }
    const references = {
      'an unknown id': [{ topicId: side.missingTopic.id }],
      'neither name nor id': [{}],
      'name and id': [{ name, topicId: id }],
      'a name twice': [{ name }, { name }],
      'an id twice': [{ topicId: id }, { topicId: id }],
      'by id': [{ topicId: id }],
    };
    for (const [label, topics] of Object.entries(references))
      await side.ask(`deleting ${label}`, DeleteTopics, { topics, timeoutMs });
  },

  async 'describing settings'(side) {
    const { name } = await side.topic('described', { 'retention.ms': 5000 });
    const resource = (resourceType: number, resourceName: string, configurationKeys: string[] | null) => ({
      resources: [{ resourceType, resourceName, configurationKeys }],
    });
    for (const version of versionsOf(DescribeConfigs)) {
      const keys = ['segment.bytes', 'max.message.bytes', 'no.such.key'];
      await side.ask(
        `v${version}`,
        DescribeConfigs,
        { ...resource(TOPIC, name, keys), includeSynonyms: true },
        version,
      );
    }
    const { configs } = only((await ask(side.port, DescribeConfigs, resource(TOPIC, name, null))).results);
    for (const config of configs) await side.note(config.name, config);
    await side.ask('no topic', DescribeConfigs, resource(TOPIC, 'missing', null));
    await side.ask('an illegal topic', DescribeConfigs, resource(TOPIC, 'not legal', null));
    await side.ask(
      'a broker',
      DescribeConfigs,
      resource(BROKER, '0', ['node.id', 'num.partitions', 'delete.topic.enable']),
    );
    for (const broker of ['7', 'x'])
      await side.ask(`broker ${broker}`, DescribeConfigs, resource(BROKER, broker, null));
    await side.ask('an unknown type', DescribeConfigs, resource(99, 'x', null));
  },

  async 'changing settings'(side) {
    const { name } = await side.topic('changed', { 'retention.ms': 5000, 'segment.ms': 6000 });
    const edit = async (
      label: string,
      edits: [string, number, string | null][],
      rest = {},
      [resourceType, resourceName] = [TOPIC, name],
    ) => {
      const configs = edits.map(([key, configOperation, value]) => ({ name: key, configOperation, value }));
      await side.ask(label, IncrementalAlterConfigs, { resources: [{ resourceType, resourceName, configs }], ...rest });
    };
    const list = 'leader.replication.throttled.replicas';
    await edit('set', [['flush.ms', SET, '7']]);
    await edit('delete', [['segment.ms', DELETE, null]]);
    await edit('delete what is unset', [['segment.bytes', DELETE, null]]);
    await edit('delete an unknown key', [['no.such.key', DELETE, null]]);
    await edit('append', [[list, APPEND, '0:0,1:0,2:0']]);
    await settled(side);
    await edit('subtract', [[list, SUBTRACT, '1:0']]);
    await edit('append to a number', [['flush.ms', APPEND, '1']]);
    await edit('set to null', [['flush.ms', SET, null]]);
    await edit('an unknown key', [
      ['flush.ms', SET, '8'],
      ['no.such.key', SET, '1'],
    ]);
    await edit('a bad value', [['flush.ms', SET, 'x']]);
    await edit('a key twice', [
      ['flush.ms', SET, '8'],
      ['flush.ms', SET, '9'],
    ]);
    await edit('an unknown operation', [['flush.ms', 9, '8']]);
    await edit('only validated', [['flush.ms', SET, '10']], { validateOnly: true });
    await edit('no topic', [['flush.ms', SET, '8']], {}, [TOPIC, 'missing']);
    await edit('an illegal topic', [['flush.ms', SET, '8']], {}, [TOPIC, 'not legal']);
    await edit('an unknown type', [['flush.ms', SET, '8']], {}, [99, 'x']);
    await side.note('after the edits', ownSettings(side, TOPIC, name));

    for (const version of versionsOf(AlterConfigs)) {
      for (const value of [null, 'x', '11']) {
        const resources = [{ resourceType: TOPIC, resourceName: name, configs: [{ name: 'segment.ms', value }] }];
        await side.ask(`replaced in v${version} by ${value}`, AlterConfigs, { resources }, version);
      }
    }
    await side.note('after replacing', ownSettings(side, TOPIC, name));

    await edit('a throttle', [['leader.replication.throttled.rate', SET, '1000']], {}, [BROKER, '0']);
    await edit('another throttle', [['follower.replication.throttled.rate', SET, '2000']], {}, [BROKER, '0']);
    await edit('a bad throttle', [['leader.replication.throttled.rate', SET, 'x']], {}, [BROKER, '0']);
    await edit('a static setting', [['node.id', SET, '3']], {}, [BROKER, '0']);
    await edit('an unknown broker', [['leader.replication.throttled.rate', SET, '1000']], {}, [BROKER, '7']);
    await side.note("the broker's settings", ownSettings(side, BROKER, '0'));
  },

  async 'leaders, moves and directories'(side) {
    const topic = await side.topic('moved', {}, 2);
    const { name } = topic;
    await topic.produce(batchOf(['a']));
    const topicPartitions = [
      { topic: name, partitions: [0, 5] },
      { topic: 'missing', partitions: [0] },
    ];
    for (const version of versionsOf(ElectLeaders))
      await side.ask(`election v${version}`, ElectLeaders, { topicPartitions }, version);
    for (const electionType of [1, 5])
      await side.ask(`election of type ${electionType}`, ElectLeaders, { topicPartitions, electionType });

    for (const replicas of [[0], [7], [], [0, 0], null]) {
      const topics = [name, 'missing'].map((each) => ({
        name: each,
        partitions: [0, 5].map((partitionIndex) => ({ partitionIndex, replicas })),
      }));
      await side.ask(`move to ${JSON.stringify(replicas)}`, AlterPartitionReassignments, { topics });
    }
    await side.ask('all moves', ListPartitionReassignments, {});
    await side.ask('some moves', ListPartitionReassignments, {
      topics: [name, 'missing'].map((each) => ({ name: each, partitionIndexes: [0, 5] })),
    });

    for (const version of versionsOf(DescribeLogDirs)) {
      const topics = [
        { topic: name, partitions: [0, 1, 5] },
        { topic: 'missing', partitions: [0] },
      ];
      await side.ask(`directories v${version}`, DescribeLogDirs, { topics }, version);
    }
    await side.ask('directories of no topics', DescribeLogDirs, { topics: [] });
    for (const [label, path] of Object.entries({ its: side.logDirectory, another: '/elsewhere' })) {
      const topics = [
        { name, partitions: [0, 5] },
        { name: 'missing', partitions: [0] },
      ];
      await side.ask(`move to ${label} directory`, AlterReplicaLogDirs, { dirs: [{ path, topics }] });
    }
  },
};
