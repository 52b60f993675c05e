import { relative, resolve } from 'node:path';
import { parseAssignment } from '../../broker/settings/properties.ts';
import { LocalCluster } from '../../local/local-cluster.ts';
import { checkResources } from '../../local/resources.ts';
import { resourcesIn } from '../../local/yaml-resources.ts';
import { whenAskedToStop } from '../terminal/signals.ts';

export interface DevOptions {
  readonly brokers: number;
  readonly port: number;
  readonly adminPort: number;
  readonly dataDir: string;
  readonly set?: readonly string[];
  readonly filename?: readonly string[];
  readonly restart: boolean;
}

export async function dev({ dataDir, set = [], filename = [], restart, ...ports }: DevOptions): Promise<void> {
  const cluster = new LocalCluster({
    ...ports,
    directory: resolve(dataDir),
    resources: checkResources(filename.flatMap(resourcesIn)),
    settings: Object.fromEntries(set.map((text) => parseAssignment(text, '--set'))),
    onNote: console.error,
    onChange: console.log,
    onExit(id, how, broker): void {
      console.log(`Broker ${id} ${how}. ${restart ? 'Restarting it.' : 'It stays down.'}`);
      if (restart) broker.restartSoon();
    },
  });
  const askedToStop = whenAskedToStop();
  const serve = async (): Promise<void> => {
    for (const { username, folder } of await cluster.start()) {
      const address = cluster.addresses('USERS').join(',');
      console.log(`User ${username} logs in at ${address}, with the files in ${relative('.', folder)}`);
    }
    console.log(`Tidemark is ready: bootstrap ${cluster.addresses('CLIENT').join(',')}, admin ${cluster.adminUrl}`);
    await askedToStop;
  };
  await Promise.race([serve(), askedToStop]).finally(() => cluster.stop('SIGTERM'));
  process.exit(0);
}
