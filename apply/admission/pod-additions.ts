// What `spec.pod` may not add to a broker's Pod, since Tidemark has the name, the path or the port for itself.
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { PodOptions } from '../../crds/cluster-pod.ts';
import { EXTERNAL_PORT, listenersOf } from '../../crds/listeners.ts';
import { celList, celText } from './cel.ts';
import { DNS_LABEL } from './names.ts';
import { matching, type Rule } from './rule.ts';

const OWN_VARIABLES = /^(TIDEMARK_.*|POD_NAME|POD_IP|NODE_NAME|BROKER_DOMAIN|PATH)$/;
const OWN_VOLUMES = ['data', 'config', 'zones', 'addresses', 'secrets', 'tls', 'certificate'];
/** Nothing may be mounted at these, in them, or over them. */
const OWN_FOLDERS = [
  '/var/lib/tidemark',
  '/etc/tidemark',
  '/app',
  '/var/run/secrets/kubernetes.io',
  '/run/secrets/kubernetes.io',
];
const OWN_FILES = ['/usr/local/bin/node', '/usr/local/bin/tidemark'];
const OWN_PATHS = [...OWN_FOLDERS, ...OWN_FILES].map((path) => `${path}/`);
/** Only a path in its plain form can be compared. */
const PLAIN_PATH = /^(\/([^/.][^/]*|\.[^/.][^/]*|\.\.[^/]+))*\/?$/;

const CEL_LISTENERS = 'spec.?listeners.orValue([])';
const CEL_PODS = '([spec.?pod.orValue({})] + spec.?pools.orValue([]).map(pool, pool.?pod.orValue({})))';

/** Each listener may have a volume for its certificate. */
function isOwnVolume(name: string, spec: ClusterSpec): boolean {
  return OWN_VOLUMES.includes(name) || listenersOf(spec).some((listener) => name === `${listener.name}-tls`);
}
const CEL_IS_OWN_VOLUME = `(it in ${celList([...OWN_VOLUMES, 'client-tls'])} || (it == "external-tls" && has(spec.external)) || ${CEL_LISTENERS}.exists(each, it == each.name + "-tls"))`;

function podsOf(spec: ClusterSpec): PodOptions[] {
  return [spec, ...(spec.pools ?? [])].map(({ pod = {} }) => pod);
}

function overlapsOwnPath(path: string): boolean {
  const folder = path.endsWith('/') ? path : `${path}/`;
  return OWN_PATHS.some((own) => own.startsWith(folder) || folder.startsWith(own));
}

function mountRule(at: string): Rule {
  return {
    at: `${at}.volumeMounts.[].name`,
    remedy: 'there is no such volume; add it to volumes, or correct the name',
    holds: (it: string, spec: ClusterSpec) =>
      isOwnVolume(it, spec) || podsOf(spec).some(({ volumes = [] }) => volumes.some(({ name }) => name === it)),
    cel: `${CEL_IS_OWN_VOLUME} || ${CEL_PODS}.exists(pod, pod.?volumes.orValue([]).exists(each, each.name == it))`,
  };
}

function containerRules(at: string): Rule[] {
  const fixed: number[] = [DEFAULT_PORTS.PEER, DEFAULT_PORTS.CLIENT, DEFAULT_PORTS.ADMIN];
  const portNames = ['peer', 'client', 'admin', 'external'];
  return [
    matching(`${at}.name`, DNS_LABEL),
    {
      at: `${at}.name`,
      remedy: "that is the broker's own container. To change it, use env, volumeMounts and containerSecurityContext",
      holds: (it: string) => it !== 'broker',
      cel: 'it != "broker"',
    },
    mountRule(at),
    {
      at: `${at}.ports.[].containerPort`,
      remedy: 'the broker listens on that port; use another',
      holds: (it: number, spec: ClusterSpec) =>
        !fixed.includes(it) && listenersOf(spec).every(({ port }) => port !== it),
      cel: `!(it in [${fixed.join(', ')}]) && !(it == ${EXTERNAL_PORT} && has(spec.external)) && ${CEL_LISTENERS}.all(each, each.port != it)`,
    },
    {
      at: `${at}.ports.[].name`,
      remedy: 'Services and PodMonitors find a port of the broker by that name; use another',
      holds: (it: string, spec: ClusterSpec) =>
        !portNames.includes(it) && listenersOf(spec).every(({ name }) => name !== it),
      cel: `!(it in ${celList(portNames)}) && ${CEL_LISTENERS}.all(each, each.name != it)`,
    },
  ];
}

/** `pod` is the path of a `pod` field. */
function rulesAt(pod: string): Rule[] {
  return [
    {
      at: `${pod}.env.[].name`,
      remedy: "the operator sets that variable itself. A broker's settings belong in spec.config",
      holds: (it: string) => !OWN_VARIABLES.test(it),
      cel: `!it.matches(${celText(OWN_VARIABLES.source)})`,
    },
    matching(`${pod}.volumes.[].name`, DNS_LABEL),
    {
      at: `${pod}.volumes.[].name`,
      remedy: 'the operator has a volume of that name; use another',
      holds: (it: string, spec: ClusterSpec) => !isOwnVolume(it, spec),
      cel: `!${CEL_IS_OWN_VOLUME}`,
    },
    mountRule(pod),
    matching(`${pod}.volumeMounts.[].mountPath`, {
      pattern: PLAIN_PATH,
      remedy: 'use an absolute path without ., .. or //',
    }),
    {
      at: `${pod}.volumeMounts.[].mountPath`,
      remedy: `that overlaps the broker's own files; mount it outside ${OWN_FOLDERS.slice(0, -1).join(', ')} and /usr/local/bin`,
      holds: (it: string) => !overlapsOwnPath(it),
      cel: `[it.endsWith("/") ? it : it + "/"].all(folder, !${celList(OWN_PATHS)}.exists(own, own.startsWith(folder) || folder.startsWith(own)))`,
    },
    ...containerRules(`${pod}.sidecars.[]`),
    ...containerRules(`${pod}.initContainers.[]`),
  ];
}

/** The operator goes by these too, since Kubernetes would run some of the Pods that they refuse. */
export const POD_ADDITION_RULES: readonly Rule[] = ['pod', 'pools.[].pod'].flatMap(rulesAt);
