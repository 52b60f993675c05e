import { expect, test } from 'vitest';
import { widthOf } from '../../../cli/terminal/style.ts';
import { renderStatus } from '../../../cli/views/status.ts';
import { factsOf, PARTITION } from './facts.ts';

/** Long names everywhere, a broker that is far behind, and a long finding. */
function statusOf(brokerCount: number, partitions: number) {
  const { place, cluster, brokers, survey } = factsOf();
  const lagging = [{ follower: 1, records: 12_345_678, seconds: 4000 }];
  return {
    place: {
      ...place,
      title: 'Cluster events-of-the-shop in namespace production-europe',
      flags: ' -n production-europe',
    },
    healthy: false,
    cluster: {
      ...cluster,
      topics: 500,
      partitions: { total: 12_000, underReplicated: 4000, underMinIsr: 12, offline: 3 },
    },
    brokers: Array.from({ length: brokerCount }, (_, id) => ({
      ...{ ...brokers[0], id, zone: 'eu-central-1a', controller: id === 0, demoted: id === 0, replicas: 12_000 },
      survey: { ...survey[0], lagging, disk: { freeBytes: 900 * 2 ** 30 } },
    })),
    topics: Array.from({ length: 20 }, (_, index) => ({
      name: `shop.${'very-long-name.'.repeat(10)}v${index}`,
      partitionStates: Array.from({ length: partitions }, (_, at) => ({ ...PARTITION, leader: at % 3, isr: [0, 2] })),
    })),
    findings: [{ code: 'BrokerDown', severity: 'error', cause: `It is ${'very '.repeat(30)}broken` }],
  };
}

test.each([
  [3, 6, 80, 24],
  [3, 1000, 80, 24],
  [9, 12, 80, 30],
  [40, 3, 80, 60],
  [3, 6, 60, 24],
  [3, 6, 200, 50],
])('%i brokers and %i partitions a topic fit %i by %i, and the findings stay', (brokers, partitions, columns, rows) => {
  const status = statusOf(brokers, partitions);
  const lines = renderStatus(status, status.place, { columns, rows });
  expect(lines.filter((line) => widthOf(line) > columns)).toEqual([]);
  expect(lines.length).toBeLessThanOrEqual(rows);
  expect(lines.join(' ')).toMatch(/3 offline.*up, controller, demoted.*shop\.v.*\.v0 .*more topics.*broken.*doctor/);
});

test('where any width will do, no name or column is cut', () => {
  const status = statusOf(3, 6);
  const text = renderStatus(status, status.place, { columns: Infinity, rows: Infinity }).join('\n');
  expect(text).toContain('12,345,678 records, 67m');
  expect(text).toContain(`${status.topics[19].name}  ●○○●○○`);
});

test('several listeners are shown with their addresses, and the map gives way to them', () => {
  const status = statusOf(3, 6);
  const listeners = [{ name: 'client', bootstrap: 'events-bootstrap:9092' }, { name: 'public' }];
  const lines = renderStatus({ ...status, listeners }, status.place, { columns: 80, rows: 24 });
  expect(lines.join(' ')).toContain('Listener client: events-bootstrap:9092 Listener public: no address yet');
  expect(lines.length).toBeLessThanOrEqual(24);
});
