import { expect, test } from 'vitest';
import { openTopic } from '../../../cli/records/open-topic.ts';

test.each(['url', 'dataDir', 'cluster', 'namespace', 'context', 'kubeconfig'])(
  '--bootstrap with %s is refused',
  async (other) => {
    const options = { bootstrap: 'no address', listener: 'CLIENT', timeout: 0, [other]: 'x' };
    await expect(openTopic('orders', options, false)).rejects.toThrow('Name the cluster in one way only');
  },
);
