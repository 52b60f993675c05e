// The program that a broker's container runs first. It works out what differs from Pod to Pod, and then becomes
// `tidemark broker`, so that signals reach the broker and nothing stays behind in memory.
//
// The operator puts the text of these functions into the Pod. So they run on any release's image, and a container that
// restarts during a roll keeps the program that fits its plan. They may therefore use each other and what Node has
// built in, but no import and no constant of this file.
//
// Zones and outside addresses come from ConfigMaps that cover all nodes and Pods, so that a broker needs neither the
// right to read nodes nor a running operator in order to start.
import { type PlannedPort, START_PLAN_VARIABLE, type StartPlan } from './start-plan.ts';

interface Address {
  readonly host: string;
  readonly port: number;
}

interface PodFacts {
  readonly pod: string;
  /** Under which each Pod has its stable name. */
  readonly domain: string;
  readonly ip: string;
  readonly node: string;
}

/** Undefined if the ConfigMap has no such key. */
type Lookup = (key: string) => string | undefined;
type ReadFile = (path: string) => string | undefined;

/** In the ConfigMap of addresses. Those of the listener `external` are as Pods of every release expect them. */
export function addressKey(part: 'host' | 'port', listener: string, pod: string): string {
  return listener === 'external' ? `${part}.${pod}` : `${part}.${pod}.${listener}`;
}

export function nodeKey(node: string): string {
  return `node.${node}`;
}

/** What a broker advertises for an exposed listener. With a port and no host on record, the host is its node's. */
export function recordedAddress(lookUp: Lookup, listener: string, pod: string, node: string): Address | undefined {
  const host = lookUp(addressKey('host', listener, pod)) ?? lookUp(nodeKey(node));
  const port = lookUp(addressKey('port', listener, pod));
  return host && port ? { host, port: Number(port) } : undefined;
}

/** A broker whose outside address is not known yet starts without that listener, and is restarted when it is. */
function podSettings(plan: StartPlan, { pod, domain, ip, node }: PodFacts, read: ReadFile): Record<string, string> {
  const addressOf = ({ name, port, advertises }: PlannedPort): Address | undefined => {
    if (advertises === 'recorded')
      return recordedAddress((key) => read(`${plan.paths.addresses}/${key}`), name, pod, node);
    return { host: advertises === 'podName' ? `${pod}.${domain}` : ip, port };
  };
  const entry = (name: string, { host, port }: Address): string =>
    `${name.toUpperCase()}://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const open = [...plan.listeners, plan.peer, plan.admin].flatMap((each) => {
    const address = addressOf(each);
    return address ? [{ ...each, address }] : [];
  });
  const advertised = open.filter(({ advertises }) => advertises !== 'nothing');
  const anyHost = ip.includes(':') ? '::' : '0.0.0.0';
  const zone = read(`${plan.paths.zones}/${node}`);
  return {
    ...Object.assign({}, plan.settings, ...open.map(({ settings }) => settings)),
    'node.id': pod.slice(pod.lastIndexOf('-') + 1),
    ...(zone && { 'broker.rack': zone }),
    listeners: open.map(({ name, port }) => entry(name, { host: anyHost, port })).join(','),
    'advertised.listeners': advertised.map(({ name, address }) => entry(name, address)).join(','),
    'listener.security.protocol.map': open.map(({ name, protocol }) => `${name.toUpperCase()}:${protocol}`).join(','),
  };
}

/** The program's own arguments pass on to the broker. */
function startBroker(planVariable: string): void {
  const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
  const { POD_NAME: pod = '', BROKER_DOMAIN: domain = '', POD_IP: ip = '', NODE_NAME: node = '' } = process.env;
  const plan: StartPlan = JSON.parse(process.env[planVariable] ?? '');
  const read = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
  const settings = podSettings(plan, { pod, domain, ip, node }, read);
  const flags = Object.entries(settings).flatMap((pair) => ['--set', pair.join('=')]);
  const command = ['tidemark', 'broker', '--config', plan.paths.properties, ...process.argv.slice(1), ...flags];
  // Images have Node 24, and the project's types are those of Node 20.
  const { execve } = process as unknown as { execve(file: string, words: string[], env: object): never };
  execve('/usr/bin/env', ['env', ...command], process.env);
}

/** Arguments of `tidemark broker` may follow. */
export function startCommand(): string[] {
  const functions = [addressKey, nodeKey, recordedAddress, podSettings, startBroker];
  return ['node', '--eval', `${functions.join('\n')}\nstartBroker('${START_PLAN_VARIABLE}');`, '--'];
}
