// Resources as people type them, each with what both the API server and `tidemark check` must say of it.

export interface Sample {
  readonly name: string;
  readonly yaml: string;
  /** Both messages have it. */
  readonly says?: RegExp;
}

type Row = readonly [spec: string, says?: RegExp, metadata?: string];

const BASES: Readonly<Record<string, readonly string[]>> = {
  Topic: ['cluster: events'],
  User: ['cluster: events'],
  Cluster: ['brokers: 3', 'storage: {size: 1Gi}'],
};

function samples(kind: string, prefix: string, rows: readonly Row[]): Sample[] {
  return rows.map(([spec, says, metadata], at) => {
    const name = `${prefix}-${kind.toLowerCase()}-${at}`;
    const lines = [...(BASES[kind] ?? []).filter((line) => !spec.startsWith(line.replace(/ .*/, ''))), spec];
    const head = `apiVersion: tidemark.dev/v1\nkind: ${kind}\nmetadata: {${metadata ?? `name: ${name}`}}\n`;
    return {
      name: `${kind} with ${metadata ?? spec.slice(0, 100)}`,
      says,
      yaml: `${head}spec:\n  ${lines.join('\n  ')}\n`,
    };
  });
}

const config = (entries: string, says?: RegExp): Row => [`config: {${entries}}`, says];
const acl = (fields: string, says?: RegExp): Row => [
  `acls: [{resourceType: Topic, resourceName: orders, operations: [Read], ${fields}}]`,
  says,
];
const external = (fields: string, says?: RegExp): Row => [`external: {authentication: Scram, ${fields}}`, says];
const mount = (path: string, says?: RegExp): Row => [
  `pod: {volumes: [{name: own, emptyDir: {}}], volumeMounts: [{name: own, mountPath: ${path}}]}`,
  says,
];
const sidecar = (fields: string, says?: RegExp): Row => [`pod: {sidecars: [{name: own, image: a, ${fields}}]}`, says];
const listeners = (entries: string[], says?: RegExp, beside = ''): Row => [
  `listeners: [${entries.map((fields) => `{${fields}}`).join(', ')}]${beside && `\n  ${beside}`}`,
  says,
];
const [ONE, TWO] = ['name: one, port: 9095, authentication: Scram', 'name: two, port: 9096, authentication: Scram'];
const OPEN = 'name: open, port: 9097, authentication: None';
const OUTSIDE = 'external: {type: NodePort, authentication: None, firstNodePort: 30000}';
const ROUTED = 'type: Gateway, gateway: {name: edge}, host: "b{id}.example.com"';
const exposed = (fields: string, says?: RegExp): Row => listeners([`${ONE}, tls: {}, expose: {${fields}}`], says);
const SPREAD = 'maxSkew: 1, topologyKey: zone';

export const MISTAKES: readonly Sample[] = [
  ...samples('Topic', 'bad', [
    config('retention.mss: 1', /nearest valid name is retention\.ms\./),
    config('retension.bytes: 1', /nearest valid name is retention\.bytes\./),
    config('retention_ms: 1', /nearest valid name is retention\.ms\./),
    config('cleanupPolicy: compact', /nearest valid name is cleanup\.policy\./),
    config('min.insync.replica: 2', /nearest valid name is min\.insync\.replicas\./),
    config('"retention.ms ": 1', /nearest valid name is retention\.ms\./),
    config('"": 1', /nearest valid name/),
    config('log.retention.hours: 168', /retention\.ms(: 168h|=604800000, which is 7d)/),
    config('log.cleanup.policy: compact', /[wW]rite cleanup\.policy(: |=)compact/),
    config('message.max.bytes: 10Mi', /[wW]rite max\.message\.bytes/),
    config('message.format.version: "2.8"', /Kafka 4\.0 removed it/),
    config('replication.factor: 3', /spec\.replicas/),
    config('confluent.placement.constraints: x', /Confluent/),
    config('redpanda.remote.read: true', /Redpanda/),
    config('acks: all', /producers/),
    config('retention.ms: week', /whole number.*12h or 7d/),
    config('retention.ms: 7days', /12h or 7d/),
    config('retention.ms: 7 d', /12h or 7d/),
    config('retention.ms: 1M', /12h or 7d/),
    config('retention.ms: 1Gi', /12h or 7d/),
    config('retention.ms: "604,800,000"', /whole number/),
    config('retention.ms: "1.000"', /whole number/),
    config('retention.ms: 7*24*3600*1000', /whole number/),
    config('retention.ms: 1.5', /whole number/),
    config('retention.ms: 0.5ms', /whole number/),
    config('retention.ms: -2', /at least -1/),
    config('retention.ms: ""', /whole number/),
    config('retention.ms: "7\\nd"', /whole number/),
    config('retention.ms: "99999999999999999999"', /whole number/),
    config(`retention.ms: ${'x'.repeat(6000)}`, /whole number/),
    config('retention.bytes: 10mb', /100Mi or 1Gi/),
    config('retention.bytes: 7d', /100Mi or 1Gi/),
    config('segment.bytes: 1024', /from 1048576/),
    config('segment.bytes: 4Gi', /to 2147483647/),
    config('min.insync.replicas: 0', /from 1/),
    config('min.insync.replicas: two', /whole number/),
    config('min.cleanable.dirty.ratio: 50', /from 0 to 1/),
    config('min.cleanable.dirty.ratio: "0,5"', /from 0 to 1/),
    config('cleanup.policy: compacted', /delete, compact/),
    config('cleanup.policy: Compact', /delete, compact/),
    config('cleanup.policy: compact delete', /delete, compact/),
    config('cleanup.policy: [compact, delete]', /text with commas/),
    config('retention: {ms: 1}', /with its dots/),
    config('compression.type: none', /uncompressed/),
    config('compression.type: off', /uncompressed/),
    config('compression.gzip.level: 0', /from 1 to 9/),
    config('message.timestamp.type: logappendtime', /LogAppendTime/),
    config('unclean.leader.election.enable: 1', /true or false/),
    config('unclean.leader.election.enable: "no"', /true or false/),
    config('remote.storage.enable: true', /only value supported/),
    config('leader.replication.throttled.replicas: all', /partition:broker/),
    config('min.compaction.lag.ms: 2h, max.compaction.lag.ms: 1h', /at least min\.compaction\.lag\.ms/),
    config('a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1', /nearest valid name/),
    ['config: [retention.ms=1]', /spec\.config/],
    ['partitions: 0', /spec\.partitions/],
    ['partitions: "6"', /spec\.partitions/],
    ['partitions: 1.5', /spec\.partitions/],
    ['partition: 6', /spec\.partition\b/],
    ['replicationFactor: 3', /spec\.replicationFactor/],
    ['retention.ms: 1', /retention\.ms/],
    ['topicName: a b', /spec\.topicName/],
    ['topicName: no', /spec\.topicName/],
    ['topicName: 2024', /spec\.topicName/],
    ['topicName: __consumer_offsets', /spec\.topicName is "__consumer_offsets"/],
    ['topicName: ".."', /reserved/],
    ['cluster: Events', /spec\.cluster/],
    ['deletionPolicy: delete', /Retain.*Delete/],
    ['leaderZones: zone-a', /spec\.leaderZones/],
    ['paused: "true"', /spec\.paused/],
    ['partitions: 1', /metadata\.name/, 'name: Orders_v1'],
    ['partitions: 1', /metadata\.labels/, 'name: bad-label, labels: {team: a b}'],
    ['partitions: 1', /metadata\.lables/, 'name: bad-field, lables: {team: a}'],
  ]),
  ...samples('User', 'bad', [
    acl('host: shop.example.com', /matches no client/),
    acl('host: "10.0.0.1:9092"', /without a port/),
    acl('host: 10.0.0.*', /a range such as/),
    acl('host: 10.0.0.256', /matches no client/),
    acl('host: 10.0.0.0/33', /matches no client/),
    acl('patternType: prefix', /Prefixed/),
    acl('type: allow', /acls\[0\]\.type/),
    ['acls: [{resourceType: topic, resourceName: a, operations: [Read]}]', /TransactionalId/],
    ['acls: [{resourceType: Topic, operations: [Read]}]', /resourceName is required/],
    ['acls: [{resourceType: Topic, resourceName: a, operations: [READ]}]', /operations\[0\]/],
    ['acls: [{resourceType: Topic, resourceName: a, operations: Read}]', /operations/],
    ['acls: [{resourceType: Topic, resourceName: a, operations: []}]', /operations/],
    ['authentication: {type: scram-sha-512}', /spec\.authentication/],
    ['quotas: {producerByteRate: 0}', /producerByteRate/],
    ['quotas: {producerByteRate: 10mb}', /producerByteRate/],
    ['quotas: {requestPercentage: 50%}', /requestPercentage/],
    ['secretName: a..b', /spec\.secretName/],
    ['mountPath: etc/kafka', /spec\.mountPath/],
  ]),
  ...samples('Cluster', 'bad', [
    config('num.partition: 3', /nearest valid name is num\.partitions\./),
    config('auto.create.topic.enable: false', /nearest valid name is auto\.create\.topics\.enable\./),
    config('retention.ms: 1d', /[wW]rite log\.retention\.ms/),
    config('zookeeper.connect: "zk:2181"', /no ZooKeeper/),
    config('inter.broker.protocol.version: "3.9"', /Kafka 4\.0 removed it/),
    config('process.roles: broker', /KRaft/),
    config('log.dirs: /tmp', /the operator sets this/),
    config('broker.id: 1', /the operator sets this/),
    config('ssl.keystore.location: /a', /follows from spec\.tls/),
    config('super.users: "User:a"', /follows from spec\.tls/),
    config('log.retention.hours: 0', /at least 1, or -1/),
    config('log.retention.hours: 90m', /whole number/),
    config('log.level: INFO', /debug, info/),
    config('volume.shed.percent: 10', /from 30 to 99/),
    config('replica.selector.class: RackAwareReplicaSelector', /org\.apache/),
    config('broker.session.timeout.ms: 300', /twice broker\.heartbeat/),
    config('group.consumer.session.timeout.ms: 5s', /more than group\.consumer\.heartbeat/),
    config('group.max.session.timeout.ms: 1s', /at least group\.min/),
    ['brokers: 0', /spec\.brokers/],
    ['replicas: 3', /spec\.replicas/],
    ['storage: {size: 10GB}', /spec\.storage\.size/],
    ['storage: {size: 1Gi, className: Fast_SSD}', /spec\.storage\.className/],
    ['format: 99', /the newest format is/],
    ['authentication: Certificate', /needs TLS/],
    ['tls: true', /spec\.tls/],
    ['resources: {limits: {memory: 2GB}}', /resources\.limits\.memory/],
    ['resources: {requests: {cpu: 0.5}}', /resources\.requests\.cpu/],
    ['resources: {limits: {mem: 2Gi}}', /use cpu, memory/],
    ['resources: {requests: {memory: 2Gi}, limits: {memory: 2G}}', /above its limit/],
    ['resources: {requests: {cpu: 2}, limits: {cpu: 500m}}', /above its limit/],
    ['pod: {labels: {team: a b}}', /a label's value/],
    ['pod: {nodeSelector: {a/b/c: x}}', /a key has/],
    ['pod: {nodeSelector: {ssd: true}}', /nodeSelector\.ssd/],
    ['pod: {affinity: {nodeAfinity: {}}}', /use one of nodeAffinity/],
    [`pod: {topologySpreadConstraints: [{${SPREAD}}]}`, /a constraint needs/],
    [`pod: {topologySpreadConstraints: [{${SPREAD}, whenUnsatisfiable: Never}]}`, /DoNotSchedule/],
    ['pod: {tolerations: [{key: a, operator: Exists, value: b}]}', /has no value/],
    ['pod: {tolerations: [{key: a, tolerationSeconds: 5}]}', /NoExecute/],
    ...['POD_NAME', 'TIDEMARK_CONFIG_LOG_DIRS'].map(
      (name): Row => [`pod: {env: [{name: ${name}, value: a}]}`, /operator sets that variable/],
    ),
    ['pod: {env: [{name: A, value: 1}]}', /env\[.?0.?\]\.value/],
    ['pod: {env: [{name: A}, {name: A}]}', /Duplicate value/],
    ['pod: {env: {A: b}}', /spec\.pod\.env/],
    ['pod: {env: [{name: A, valueFrom: {secretRef: {name: a}}}]}', /valueFrom\.secretRef/],
    ['pod: {volumes: [{name: data, emptyDir: {}}]}', /has a volume of that name/],
    ['pod: {volumes: [{name: Own, emptyDir: {}}]}', /lower-case/],
    ['pod: {volumes: [{name: own, secret: {name: a}}]}', /secret\.name/],
    ['pod: {volumeMounts: [{name: own, mountPath: /own}]}', /no such volume/],
    ...['/', '/etc', '/etc/tidemark/', '/var/lib/tidemark/logs', '/usr/local/bin'].map((path) =>
      mount(path, /overlaps/),
    ),
    ...['own', '/own/../etc', '/etc//tidemark', '/etc/./tidemark'].map((path) => mount(path, /absolute path/)),
    ['pod: {sidecars: [{name: broker, image: a}]}', /broker's own container/],
    ['pod: {initContainers: [{name: a}]}', /initContainers\[.?0.?\]\.image/],
    sidecar('comand: [sh]', /comand/),
    sidecar('livenessProbe: {httpGet: {port: 80, paht: /}}', /paht/),
    sidecar('resources: {limits: {memory: 1GB}}', /limits\.memory/),
    sidecar('volumeMounts: [{name: dta, mountPath: /data}]', /no such volume/),
    sidecar('ports: [{containerPort: 9644}]', /listens on that port/),
    sidecar('ports: [{containerPort: 80, name: admin}]', /by that name/),
    ['pod: {securityContext: {readOnlyRootFilesystem: true}}', /securityContext\.readOnlyRootFilesystem/],
    ['pod: {containerSecurityContext: {fsGroup: 1}}', /containerSecurityContext\.fsGroup/],
    [
      'pools: [{name: a, brokers: 1, pod: {sidecars: [{name: b, image: c, ports: [{containerPort: 9091}]}]}}]',
      /listens on that port/,
    ],
    ['pools: [{name: a, brokers: 1, pod: {labels: {team: a b}}}]', /a label's value/],
    ['pools: [{name: a, brokers: 1, pod: {serviceAccountAnnotations: {a: b}}}]', /pod\.serviceAccountAnnotations/],
    external('type: LoadBalancer, sourceRanges: [10.0.0.7]', /10\.0\.0\.7\/32/),
    external('type: NodePort, sourceRanges: [10.0.0.0/8]', /only a LoadBalancer/),
    external('type: NodePort, host: "kafka:9094"', /spec\.external\.host/),
    listeners([ONE, ONE.replace('9095', '9096')], /duplicate/i),
    listeners([ONE, TWO.replace('9096', '9095')], /that port is taken/),
    listeners([ONE.replace('9095', '9644')], /that port is taken/),
    listeners([ONE.replace('9095', '9094')], /that port is taken/, OUTSIDE),
    listeners([ONE.replace('one', 'bootstrap')], /that name is reserved/),
    listeners([ONE.replace('one', 'external')], /spec\.external is the listener/, OUTSIDE),
    listeners([ONE.replace('one', 'my-own')], /listeners\[.?0.?\]\.name/),
    listeners([ONE, OPEN], /openToAll: true/),
    listeners([OPEN], /openToAll: true/, 'authentication: Scram'),
    listeners([ONE.replace('Scram', 'Certificate')], /needs TLS/),
    listeners([`${ONE}, tls: {enabled: false, secretName: mine}`], /has no use/),
    listeners([`${ONE}, expose: {${ROUTED}}`], /TLS handshake/),
    listeners(
      [ONE, TWO].map((each) => `${each}, expose: {${ROUTED}}`),
      /same port of a Gateway/,
      'tls: {}',
    ),
    listeners([`${ONE}, expose: {type: NodePort, firstNodePort: 30003}`], /overlap/, OUTSIDE),
    exposed('type: Gateway, host: "b{id}.example.com"', /expose\.gateway/),
    exposed(ROUTED.replace('{id}', ''), /each broker needs its own name/),
    exposed(ROUTED.replace('example', 'Example'), /lower case/),
    exposed(`${ROUTED}, bootstrapHost: 10.0.0.1`, /no IP address/),
    exposed(`${ROUTED}, brokers: [{id: 0, host: a.example}, {id: 1, host: a.example}]`, /the same host/),
    exposed(`${ROUTED}, brokers: [{id: 0, nodePort: 30000}]`, /has no nodePort/),
    exposed('type: NodePort, port: 443', /only for LoadBalancer and Gateway/),
    exposed('type: NodePort, brokers: [{id: 0}, {id: 0}]', /duplicate/i),
    exposed('type: NodePort, brokers: [{id: 0, nodePort: 30000}, {id: 1, nodePort: 30000}]', /given twice/),
    exposed('type: LoadBalancer, sourceRanges: [10.0.0.7]', /10\.0\.0\.7\/32/),
  ]),
];

/** They look odd, and nothing may refuse them. */
export const VALID: readonly Sample[] = [
  ...samples('Topic', 'good', [
    ...['604800000', '"604800000"', '"6.048e+08"', '6.048e+08', '604_800_000', '0x240c8400', '7d', '" 1w "', '1.1h']
      .concat('1h30m', '-1', '"+5"', '9223372036854775807', '"9223372036854775807"', 'null')
      .map((value) => config(`retention.ms: ${value}`)),
    config('retention.bytes: 1.5GiB, segment.bytes: 1Mi, max.message.bytes: 2MB, index.interval.bytes: 4k'),
    config('retention.bytes: -5, compression.gzip.level: -1, compression.zstd.level: -7'),
    config('cleanup.policy: "compact, delete", min.cleanable.dirty.ratio: .25'),
    config('cleanup.policy: "", min.cleanable.dirty.ratio: 1'),
    config('min.cleanable.dirty.ratio: 0.00001, min.compaction.lag.ms: 1h, max.compaction.lag.ms: 60m'),
    config('unclean.leader.election.enable: yes, preallocate: "False", remote.storage.enable: off'),
    config('leader.replication.throttled.replicas: "0:1, 1:2", follower.replication.throttled.replicas: "*"'),
    ['paused: no'],
    ['topicName: "no"'],
    ['topicName: 2024-01-31'],
    ['topicName: _schemas'],
    ['replicas:'],
  ]),
  ...samples('User', 'good', [
    ...['"*"', '10.0.0.7', '10.0.0.0/8', '"::1"', '"fd00::/8"', '"::ffff:10.0.0.7"', 'null'].map((host) =>
      acl(`host: ${host}`),
    ),
    ['quotas: {producerByteRate: 10Mi, consumerByteRate: 1.5MB}'],
    ['quotas: {producerByteRate: 1048576}'],
  ]),
  ...samples('Cluster', 'good', [
    listeners([]),
    listeners([OPEN, 'name: external, port: 9094, authentication: None']),
    listeners([ONE, `${OPEN}, openToAll: true, tls: {enabled: false}`], undefined, 'tls: {}'),
    listeners([`${ONE}, expose: {${ROUTED}}`, `${TWO}, expose: {${ROUTED}, port: 8443}`], undefined, 'tls: {}'),
    listeners([`${ONE}, expose: {type: NodePort, firstNodePort: 30004}`], undefined, OUTSIDE),
    exposed(`${ROUTED.replace('b{id}', '{id}')}, bootstrapHost: kafka, brokers: [{id: 100, host: a.example, port: 1}]`),
    exposed('type: LoadBalancer, port: 443, sourceRanges: [10.0.0.0/8], brokers: [{id: 0, nodePort: 30000}, {id: 1}]'),
    config('log.retention.hours: 7d, log.roll.hours: 1, offsets.retention.minutes: 2w, log.retention.ms: -5'),
    config('connections.max.idle.ms: -1, log.cleaner.backoff.ms: 9999999999, broker.replace.after.ms: -1'),
    config('broker.session.timeout.ms: 400, group.consumer.migration.policy: DISABLED, num.io.threads: 8'),
    config('max.connections.per.ip.overrides: "10.0.0.7:500, ::1:5", group.consumer.assignors: range'),
    config('replica.selector.class: org.apache.kafka.common.replica.RackAwareReplicaSelector'),
    ['resources: {requests: {cpu: "0.5", memory: 1024Mi, example.com/a: 1}, limits: {cpu: 1, memory: 1Gi}}'],
    ['pod: {labels: {example.com/Team: ""}, tolerations: [{operator: Exists}], affinity: {podAntiAffinity: {}}}'],
    [`pod: {topologySpreadConstraints: [{${SPREAD}, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]}`],
    external('type: LoadBalancer, sourceRanges: [10.0.0.0/8, "fd00::/8"]'),
    external('type: NodePort, sourceRanges: []'),
    [
      'pod: {volumes: [{name: own}]}\n  pools: [{name: a, brokers: 1, pod: {volumeMounts: [{name: own, mountPath: /own}]}}]',
    ],
    ...['/tmp', '/etc/tidemark-own/', '/var/lib/tide', '/own/.hidden', '/usr/local/bin/tool'].map((path) =>
      mount(path),
    ),
    sidecar('ports: [{containerPort: 9094}], volumeMounts: [{name: data, mountPath: /var/lib/tidemark}]'),
    [
      'pod: {env: [{name: NODE_OPTIONS, value: ""}, {name: own.name}], volumes: [{name: own-tls, secret: {secretName: a}}]}',
    ],
  ]),
];
