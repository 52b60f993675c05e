// Today's public names, one a line, from the catalogues that the product itself runs on.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { vi } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { ErrorBody, ROUTES, type Route } from '../../../admin-api/contract.ts';
import { certificateLogin, clientFiles, passwordLogin } from '../../../apply/client-files.ts';
import { ELECTION_KINDS, SHRINK_REASONS } from '../../../broker/admin/metrics/catalogue.ts';
import { catalogueOf } from '../../../broker/admin/metrics.ts';
import { STATUS_BY_CODE } from '../../../broker/admin/request-error.ts';
import { PARTS } from '../../../broker/parts.ts';
import { DEFAULT_PORTS } from '../../../broker/settings/broker-config.ts';
import { ALL_BROKER_SETTINGS } from '../../../broker/settings/broker-settings.ts';
import { ALL_TOPIC_SETTINGS } from '../../../broker/settings/topic-settings.ts';
import { type JsonSchema, KINDS, structuralSchema } from '../../../crds/definitions.ts';
import { API_VERSION } from '../../../crds/kind.ts';
import { EXTERNAL_PORT, listenersOf } from '../../../crds/listeners.ts';
import { BrokerMap } from '../../../kube/broker-map.ts';
import { labelsOf, names, SECRETS } from '../../../kube/names.ts';
import { ALERTS } from '../../../monitoring/alerts.ts';
import { entrancesOf } from '../../../operator/cluster/listeners/entrances.ts';
import { OPERATOR_METRICS } from '../../../operator/metrics/catalogue.ts';
import { type Direction, requirement, schemaNames } from './schema-names.ts';

const ROOT = join(import.meta.dirname, '../../..');
const INTERNAL_VARIABLES = ['TIDEMARK_SLOW_PATHS_NOTICE_GIVEN'];

export async function publicNames(): Promise<string[]> {
  const lines = [
    ...resourceNames(),
    ...objectNames(),
    ...routeNames(),
    ...monitoringNames(),
    ...settingNames(),
    ...commandNames('command tidemark', await wholeProgram()),
    ...valueNames('chart ', parse(readFileSync(join(ROOT, 'charts/tidemark/values.yaml'), 'utf8'))),
    ...Object.entries({ ...DEFAULT_PORTS, EXTERNAL: EXTERNAL_PORT }).map(([name, port]) => `port ${name}: ${port}`),
    ...uncataloguedNames(),
  ];
  return [...new Set(lines)].sort();
}

function resourceNames(): string[] {
  return KINDS.flatMap((definition) => {
    const { kind, plural, shortNames, categories } = definition;
    return [
      `resource ${kind}: ${API_VERSION}`,
      ...[plural, ...shortNames, ...categories].map((name) => `resource ${kind} answers to ${name}`),
      ...Object.entries(structuralSchema(definition).properties ?? {}).flatMap(([part, schema]) =>
        schemaNames(`resource ${kind}.${part}`, schema as JsonSchema, part === 'spec' ? 'input' : 'output'),
      ),
    ];
  });
}

/** What the operator makes for a Cluster named `events`, and for a User. */
function objectNames(): string[] {
  const logins = [passwordLogin('u', 'p'), certificateLogin('u', { cert: 'c', key: 'k' }, '/mnt')];
  const secrets = logins.map((login) => clientFiles({ bootstrap: 'b', protocol: 'SSL', ca: 'c', login }, '/mnt'));
  const [, listener] = listenersOf({ external: { type: 'NodePort', authentication: 'None' } });
  const external = entrancesOf('events', listener, [{ id: 0, pod: 'events-0' }]);
  const userFiles = Object.assign({}, ...secrets);
  return [
    ...Object.values(names).map((name) => `object ${name('events', 0)}`),
    `object ${new BrokerMap('events').pod(0)}`,
    ...[external.bootstrap, ...external.brokers].map(({ name }) => `object ${name}`),
    ...Object.values(SECRETS).map(({ name, key }) => `object ${name('events')} has ${key}`),
    ...Object.entries(labelsOf('events')).map(([key, value]) => `label ${key}=${value}`),
    ...Object.keys(userFiles).map((key) => `user secret has ${key}`),
  ];
}

function routeNames(): string[] {
  const fields = (path: string, schema: z.ZodType | undefined, io: Direction) =>
    schema ? schemaNames(path, z.toJSONSchema(schema, { io }), io) : [];
  return [
    ...Object.entries<Route>(ROUTES).flatMap(([name, { body, query, answer }]) => [
      `route ${name}`,
      ...fields(`route ${name} body`, body, 'input'),
      ...fields(`route ${name} query`, query, 'input'),
      ...fields(`route ${name} answer`, answer, 'output'),
    ]),
    ...fields('error answer', ErrorBody, 'output'),
    ...Object.entries(STATUS_BY_CODE).map(([code, status]) => `error ${code}: ${status}`),
  ];
}

/** A metric's labels are in one line, since a new one would split the series that queries match. */
function monitoringNames(): string[] {
  return [
    ...Object.entries({ ...catalogueOf(PARTS.parts), ...OPERATOR_METRICS }).map(
      ([name, { type, labels }]) => `metric ${name}{${labels.toSorted()}}: ${type}`,
    ),
    ...Object.keys(SHRINK_REASONS).map((reason) => `metric tidemark_isr_shrinks_total reason = ${reason}`),
    ...Object.keys(ELECTION_KINDS).map((kind) => `metric tidemark_leader_elections_total kind = ${kind}`),
    ...ALERTS.map(({ name }) => `alert ${name}`),
  ];
}

function settingNames(): string[] {
  return Object.entries({ broker: ALL_BROKER_SETTINGS, topic: ALL_TOPIC_SETTINGS }).flatMap(([scope, settings]) =>
    Object.entries(settings).map(([key, { type }]) => `setting ${scope} ${key}: ${type.name}`),
  );
}

function commandNames(path: string, { options, registeredArguments, commands }: Command): string[] {
  const required = [
    ...options.filter(({ mandatory }) => mandatory).map(({ long }) => String(long)),
    ...registeredArguments.flatMap(({ required }, index) => (required ? `argument ${index + 1}` : [])),
  ];
  return [
    requirement(path, required),
    ...registeredArguments.map((_, index) => `${path} takes argument ${index + 1}`),
    ...options.flatMap(({ short, long, required: takesValue, argChoices = [] }) => [
      `${path} ${long}${takesValue ? ' VALUE' : ''}`,
      ...(short ? [`${path} ${short} is ${long}`] : []),
      ...argChoices.map((choice) => `${path} ${long} = ${choice}`),
    ]),
    ...commands.flatMap((command) => commandNames(`${path} ${command.name()}`, command)),
  ];
}

/** Runs the real entry point, and stops it as it is about to read its arguments. */
function wholeProgram(): Promise<Command> {
  return new Promise((resolve, reject) => {
    vi.spyOn(Command.prototype, 'parseAsync').mockImplementationOnce(function (this: Command) {
      resolve(this);
      return new Promise(() => {});
    });
    import('../../../cli/main.ts').catch(reject);
  });
}

/** What stands under `labels` or `resources` is a default, not a name. */
function valueNames(prefix: string, values: object): string[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const type = Array.isArray(value) ? 'array' : typeof value;
    const hasNames = type === 'object' && key !== 'labels' && key !== 'resources';
    return [`${prefix}${key}: ${type}`, ...(hasNames ? valueNames(`${prefix}${key}.`, value ?? {}) : [])];
  });
}

/** Conditions, their reasons, the doctor's codes and environment variables stand only where they are used. */
function uncataloguedNames(): string[] {
  const [steps = ''] = literals('operator/cluster', /const steps = (\{.*?\});/gs);
  const reasons = ['operator', 'apply'].flatMap((folder) =>
    literals(folder, /(?:\b(?:met|underway|notReady)\(\s*(?:\w+ \? )?|reason: )'([A-Z]\w+)'/g),
  );
  const variables = ['broker', 'cli'].flatMap((folder) => literals(folder, /(TIDEMARK_(?:CONFIG_|\w+))/g));
  return [
    ...(steps.match(/\b[A-Z]\w+(?=:)/g) ?? []).map((type) => `condition ${type}`),
    ...reasons.map((reason) => `reason ${reason}`),
    ...literals('cli/doctor', /code: '(\w+)'/g).map((code) => `finding ${code}`),
    ...variables.filter((name) => !INTERNAL_VARIABLES.includes(name)).map((name) => `variable ${name}`),
  ];
}

function literals(folder: string, pattern: RegExp): string[] {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .flatMap((name) => [...readFileSync(join(ROOT, folder, name), 'utf8').matchAll(pattern)].map(([, text]) => text));
}
