import { settingsOfKind } from '../../apply/broker-settings.ts';
import { formatProperties, POD_NAMES_FILE } from '../../broker/settings/properties.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import { DEFAULT_POOL, MAX_BROKERS } from '../../crds/cluster-pools.ts';
import type { BrokerPlace } from '../../kube/broker-map.ts';
import { SECRETS } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';

export const MOUNTS = {
  data: '/var/lib/tidemark',
  config: '/etc/tidemark/config',
  zones: '/etc/tidemark/zones',
  addresses: '/etc/tidemark/addresses',
  secrets: '/etc/tidemark/secrets',
};
export const PROPERTIES_FILE = 'broker.properties';

/** The files of the brokers' ConfigMap. The ids are no setting there, which an older image would refuse. */
export function configFiles(
  cluster: ObjectName,
  brokers: readonly BrokerPlace[],
  settings: ConfigValues,
): Record<string, string> {
  const podNames = formatProperties(Object.fromEntries(brokers.map(({ id, pod }) => [id, pod])));
  return {
    [PROPERTIES_FILE]: brokerProperties(cluster, Math.min(brokers.length, MAX_BROKERS), settings),
    ...(brokers.some(({ pool }) => pool !== DEFAULT_POOL) && { [POD_NAMES_FILE]: podNames }),
  };
}

/** What all of a cluster's brokers share. Each Pod adds its id, zone, addresses and static settings as it starts. */
function brokerProperties({ name, namespace }: ObjectName, brokers: number, settings: ConfigValues): string {
  const values = {
    'cluster.name': name,
    'cluster.brokers': String(brokers),
    'cluster.secret.file': `${MOUNTS.secrets}/${SECRETS.cluster.key}`,
    'admin.token.file': `${MOUNTS.secrets}/${SECRETS.admin.key}`,
    'store.type': 'kubernetes',
    'store.namespace': namespace,
    // Not the volume's root, which belongs to root and may hold lost+found.
    'log.dirs': `${MOUNTS.data}/logs`,
    ...settingsOfKind('logLevel', settings),
  };
  return formatProperties(values);
}
