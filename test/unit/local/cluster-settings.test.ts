import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { formatProperties } from '../../../broker/settings/properties.ts';
import { mergeSettings } from '../../../local/cluster-settings.ts';
import { assignPorts, brokerConfigFile } from '../../../local/layout.ts';

const HOUR = { 'log.retention.hours': '1' };
const FOR_EVER = { 'log.retention.ms': '-1' };
const PARTITIONS = { 'num.partitions': '6' };

test.each([
  ['a new folder takes all of a Cluster', undefined, {}, { ...HOUR, ...PARTITIONS }, { ...HOUR, ...PARTITIONS }, ''],
  [
    'a used folder takes nothing that deletes sooner',
    {},
    {},
    { ...HOUR, ...PARTITIONS },
    PARTITIONS,
    '--set log.retention.hours=1',
  ],
  ['a used folder takes what keeps more', {}, {}, FOR_EVER, FOR_EVER, ''],
  ['a lifetime that the last start had can be shortened', FOR_EVER, {}, HOUR, HOUR, ''],
  ['a lifetime that is left out stays', FOR_EVER, {}, {}, FOR_EVER, 'log.retention.ms=-1 stays'],
  ['what is given wins, in any spelling', undefined, HOUR, FOR_EVER, HOUR, ''],
])('%s', (_, lastStart, given, ofClusters, expected, note) => {
  const directory = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  if (lastStart !== undefined) {
    mkdirSync(dirname(brokerConfigFile(directory, 0)));
    writeFileSync(brokerConfigFile(directory, 0), formatProperties(lastStart));
  }
  const notes: string[] = [];
  expect(mergeSettings(directory, given, ofClusters, (text) => notes.push(text))).toEqual(expected);
  expect(notes).toEqual(note === '' ? [] : [expect.stringContaining(note)]);
});

test("the Users' ports follow the clients', and may not meet the admin ports", () => {
  expect(assignPorts({ brokers: 2, port: 9092, adminPort: 0 }, true)).toEqual([
    { CLIENT: 9092, USERS: 9094, ADMIN: 0 },
    { CLIENT: 9093, USERS: 9095, ADMIN: 0 },
  ]);
  expect(assignPorts({ brokers: 2, port: 9092, adminPort: 9094 }, false)).toHaveLength(2);
  expect(() => assignPorts({ brokers: 2, port: 9092, adminPort: 9094 }, true)).toThrow('need 4 and 2 ports');
  expect(() => assignPorts({ brokers: 2, port: 65535, adminPort: 0 }, false)).toThrow('up to 65535');
});
