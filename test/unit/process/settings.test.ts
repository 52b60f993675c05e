import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { assignmentsInEnvironment, variableOf, withoutSettings } from '../../../broker/process/environment.ts';
import { advertising, givenSettings } from '../../../broker/process/given-settings.ts';
import { readSecret } from '../../../broker/process/secret-file.ts';
import { ALL_BROKER_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { formatProperties, parseProperties } from '../../../broker/settings/properties.ts';

const folder = mkdtempSync(join(tmpdir(), 'tidemark-settings-'));
afterAll(() => rmSync(folder, { recursive: true }));

function fileOf(content: string | Buffer): string {
  writeFileSync(join(folder, 'file'), content);
  return join(folder, 'file');
}

const fromFile = (content: string | Buffer) => givenSettings({ file: fileOf(content), env: {} });

const SAVED: [string, (text: string) => string | Buffer][] = [
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['a UTF-8 mark', (text) => `\uFEFF${text}`],
  ['UTF-16LE', (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['spaces around lines', (text) => text.replaceAll('\n', ' \t\u00A0\n  ')],
  ['no last line end', (text) => text.trimEnd()],
];

describe('broker.properties', () => {
  const CLEAN = 'num.partitions=3\nlog.dirs=C:\\dätä\nlisteners=A://a:1,B://b:2\n';
  const VALUES = { 'num.partitions': '3', 'log.dirs': 'C:\\dätä', listeners: 'A://a:1,B://b:2' };

  test.each([
    ...SAVED,
    ['a number in quotes', (text) => text.replace('=3', '="3"')],
    ['a number in single quotes', (text) => text.replace('=3', " = '3' ")],
    ['comments', (text) => `# a=b \\\n${text}\n  ! c\n`],
    ['a repeated line', (text) => `${text}num.partitions="3"`],
    ['a continued line', (text) => text.replace(',', ',\\ \r\n    ')],
  ] as typeof SAVED)('with %s reads as the clean file', (_, save) => {
    expect(fromFile(save(CLEAN))).toEqual(VALUES);
  });

  test.each([
    ['num.partitions=3\n\nnum.partitions=4', 'line 3: "num.partitions" has another value on line 1'],
    ['\r\nlog.dirs=/data # the fast disk', 'line 2: a comment needs a line of its own'],
    ['log.dirs=C:\\data\\\nnum.partitions=3', 'line 1: it ends in a backslash'],
    ['listeners=A://a:1,\\\nB://b:2,\\\n', 'line 2: it ends in a backslash'],
    ['listeners=A://a:1,\\\nB://b:2\nnum.partitions: 3', 'line 3: expected key=value'],
    ['\nnum.partition=3', 'line 2: Unknown broker setting "num.partition". The nearest valid name is num.partitions.'],
    ['\nnum.partitions=“3”', 'line 2: Invalid value "“3”" for num.partitions'],
    [Buffer.from('broker.rack=zürich', 'latin1'), 'is not UTF-8 text'],
  ])('%j is refused with the place and the cause', (content, message) => {
    expect(() => fromFile(content)).toThrow(message);
  });

  test.each(['/my #1 disk', '#1', 'C:\\data\\', '"quoted"', 'a#b', 'a=b', ''])('%j is read as written', (value) => {
    const values = { a: value, b: '1' };
    expect(parseProperties(formatProperties(values), 'file')).toEqual(values);
  });
});

describe('a secret file', () => {
  test.each(SAVED)('with %s gives the same secret', (_, save) => {
    expect(readSecret(fileOf(save('0123456789\nabcdefghij\n')))).toBe('0123456789\nabcdefghij');
  });

  test('that is missing, short or not text is refused by name', () => {
    expect(() => readSecret(join(folder, 'none'))).toThrow(/cannot read .*none: ENOENT/);
    expect(() => readSecret(fileOf(Buffer.from('\uFEFF0123456789', 'utf16le')))).toThrow('at least 16 characters');
    expect(() => readSecret(fileOf(Buffer.alloc(32, 0x80)))).toThrow('file is not UTF-8 text');
  });
});

describe('the environment', () => {
  test('can give every setting', () => {
    const keys = Object.keys(ALL_BROKER_SETTINGS);
    const env = Object.fromEntries(keys.map((key) => [variableOf(key), key]));
    expect(assignmentsInEnvironment(env, keys).map(({ key, value }) => [key, value])).toEqual(
      keys.map((key) => [key, key]),
    );
  });

  test('is over the file and under the flags', () => {
    const file = fileOf('node.id=1\nnum.partitions=1\nbroker.rack=file');
    const env = { TIDEMARK_CONFIG_NUM_PARTITIONS: '"2"\r', TIDEMARK_CONFIG_BROKER_RACK: 'env' };
    expect(givenSettings({ file, env, flags: ['broker.rack=flag'] })).toEqual({
      'node.id': '1',
      'num.partitions': '2',
      'broker.rack': 'flag',
    });
  });

  test('reaches the settings of a listener whose name has an underscore', () => {
    const env = {
      TIDEMARK_CONFIG_LISTENERS: 'SASL_SSL://a:1',
      TIDEMARK_CONFIG_LISTENER_NAME_SASL_SSL_SSL_CLIENT_AUTH: 'required',
    };
    expect(givenSettings({ env })).toMatchObject({ 'listener.name.sasl_ssl.ssl.client.auth': 'required' });
  });

  test("may hold the links of any Service, and the operator's and the command's variables", () => {
    const suffixes = ['SERVICE_HOST', 'SERVICE_PORT', 'SERVICE_PORT_ADMIN', 'PORT', 'PORT_9092_TCP_ADDR'];
    const services = ['TIDEMARK', 'TIDEMARK_CONFIG', 'TIDEMARK_CONFIG_SERVICE', 'TIDEMARK_CONFIG_PORT_A'];
    const links = services.flatMap((service) => suffixes.map((suffix) => `${service}_${suffix}`));
    const others = ['TIDEMARK_WATCH_NAMESPACES', 'TIDEMARK_NETWORK_POLICY', 'TIDEMARK_TOKEN', 'TIDEMARK_PASSWORD'];
    expect(givenSettings({ env: Object.fromEntries([...links, ...others].map((name) => [name, '1'])) })).toEqual({});
  });

  test.each([
    ['TIDEMARK_CONFIG_NUM_PARTITION', 'The nearest valid name is TIDEMARK_CONFIG_NUM_PARTITIONS.'],
    ['TIDEMARK_CONFIG_PORT', '"TIDEMARK_CONFIG_PORT" names no broker setting'],
    ['TIDEMARK_NUM_PARTITIONS', 'Name it TIDEMARK_CONFIG_NUM_PARTITIONS.'],
    ['TIDEMARK_CONFIG_NODE_ID', 'TIDEMARK_CONFIG_NODE_ID: Invalid value "x" for node.id'],
  ])('%s=x is refused', (name, message) => {
    expect(() => givenSettings({ env: { [name]: 'x' } })).toThrow(message);
  });

  test('can be cleared of settings', () => {
    const env = { PATH: '/bin', TIDEMARK_CONFIG_NODE_ID: '1', TIDEMARK_ADVERTISE: 'later' };
    expect(withoutSettings(env)).toEqual({ PATH: '/bin' });
  });
});

describe('an address to advertise', () => {
  test("replaces only the CLIENT listener's", () => {
    expect(advertising({ 'advertised.listeners': 'CLIENT://a:1,INNER://b:2' }, '[::1]:3', 'here')).toEqual({
      'advertised.listeners': 'CLIENT://[::1]:3,INNER://b:2',
    });
  });

  test.each(['localhost', '9092', ':9092', 'a:1,B://b:2', 'PLAINTEXT://a:1', 'a:99999', ''])(
    'cannot be %j',
    (address) => expect(() => advertising({}, address, 'here')).toThrow('here: expected host:port'),
  );
});
