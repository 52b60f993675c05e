import { parseBrokerConfig } from '../../broker/metadata/broker-config.ts';
import { ALL_BROKER_SETTINGS, CLUSTER_WIDE_KEYS } from '../../broker/metadata/catalogue/broker-settings.ts';
import { canonicalValues, invalidConfig } from '../../broker/metadata/catalogue/setting.ts';
import type { ConfigValues } from '../../broker/metadata/image.ts';
import { formatProperties } from '../../broker/process/properties.ts';
import type { Outcome } from '../../broker/protocol/error-codes.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { Checked } from '../../crds/problems.ts';
import type { ObjectName } from '../kube/objects.ts';
import { checkSettings } from '../settings.ts';
import { SECRETS } from './names.ts';

export const MOUNTS = {
  data: '/var/lib/tidemark',
  config: '/etc/tidemark/config',
  zones: '/etc/tidemark/zones',
  addresses: '/etc/tidemark/addresses',
  secrets: '/etc/tidemark/secrets',
};
export const PROPERTIES_FILE = 'broker.properties';

const OPERATOR_KEYS =
  /^(node\.id|broker\.(rack|node\.name)|log\.dirs|pid\.file|(advertised\.)?listeners|admin\.token\.file)$/;
const OPERATOR_PREFIXES = /^(cluster|store)\./;
const SECURITY_KEYS = /^(ssl\.|listener\.|authorizer\.|sasl\.enabled\.mechanisms$|super\.users$|allow\.everyone\.)/;

/** The user's `spec.config`, as canonical text. */
export function checkBrokerSettings(config: ClusterSpec['config']): Checked<ConfigValues> {
  const settings = checkSettings(config, validateOne);
  if (!settings.ok) return settings;
  const together = parseBrokerConfig(settings.value);
  if (together.ok) return settings;
  return { ok: false, problems: [{ field: 'spec.config', value: config, remedy: together.message }] };
}

/** The dynamic settings are kept in the cluster's metadata. The static ones are read as a broker starts. */
export function settingsOfKind(kind: 'static' | 'dynamic', settings: ConfigValues): ConfigValues {
  const entries = Object.entries(settings).filter(([key]) => CLUSTER_WIDE_KEYS.includes(key) === (kind === 'dynamic'));
  return Object.fromEntries(entries);
}

function validateOne(values: ConfigValues): Outcome<ConfigValues> {
  if (Object.keys(values).some((key) => SECURITY_KEYS.test(key))) {
    return invalidConfig('this follows from spec.tls, the authentication fields and Users; remove it');
  }
  const canonical = canonicalValues(ALL_BROKER_SETTINGS, 'broker setting', values);
  const reserved = Object.keys(values).some((key) => OPERATOR_KEYS.test(key) || OPERATOR_PREFIXES.test(key));
  return canonical.ok && reserved ? invalidConfig('the operator sets this; remove it') : canonical;
}

/** What all of a cluster's brokers share. Each Pod adds its id, zone, addresses and static settings as it starts. */
export function brokerProperties({ name, namespace }: ObjectName, brokers: number): string {
  const values = {
    'cluster.name': name,
    'cluster.brokers': String(brokers),
    'cluster.secret.file': `${MOUNTS.secrets}/${SECRETS.cluster.key}`,
    'admin.token.file': `${MOUNTS.secrets}/${SECRETS.admin.key}`,
    'store.type': 'kubernetes',
    'store.namespace': namespace,
    // Not the volume's root, which belongs to root and may hold lost+found.
    'log.dirs': `${MOUNTS.data}/logs`,
  };
  return formatProperties(values);
}
