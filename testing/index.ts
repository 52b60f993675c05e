// The entry point of `tidemark/testing`. It loads none of the broker into the test's process.
import { fileURLToPath } from 'node:url';
import type { Request, Started } from './messages.ts';
import { SupervisorLink } from './supervisor-link.ts';
import type { Addresses, ClusterOptions, Login, TestCluster } from './types.ts';

export type * from './types.ts';

const printedNotes = new Set<string>();

/** Starts real brokers on free ports of 127.0.0.1. Resolves once they serve all topics and users. */
export async function startCluster(options: ClusterOptions = {}): Promise<TestCluster> {
  const files = Array.isArray(options.files) ? options.files.map(pathOf) : options.files;
  const link = new SupervisorLink(options.logs === true);
  const started = await link.call({ action: 'start', options: { ...options, files } }).catch(async (error) => {
    await link.stop();
    throw error;
  });
  const { directory, brokers, notes, loginBrokers, users } = started as Started;
  for (const note of notes.filter((each) => !printedNotes.has(each))) {
    printedNotes.add(note);
    console.warn(`tidemark: ${note}`);
  }
  const ask = async (request: Request): Promise<void> => void (await link.call(request));
  return {
    ...addressesOf(brokers),
    directory,
    notes,
    user(name): Login {
      const user = users.find(({ username }) => username === name);
      if (user !== undefined) return { ...addressesOf(loginBrokers), mechanism: 'SCRAM-SHA-512', ...user };
      const known = users.map(({ username }) => username).join(', ') || 'none';
      throw new Error(`The files have no User ${JSON.stringify(name)}. They have: ${known}.`);
    },
    stopBroker: (id) => ask({ action: 'stopBroker', id }),
    killBroker: (id) => ask({ action: 'killBroker', id }),
    startBroker: (id) => ask({ action: 'startBroker', id }),
    stop: () => link.stop(),
    [Symbol.asyncDispose]: () => link.stop(),
  };
}

function pathOf(file: string | URL): string {
  return String(file).startsWith('file:') ? fileURLToPath(String(file)) : (file as string);
}

function addressesOf(brokers: readonly string[]): Addresses {
  return { bootstrap: brokers.join(','), brokers: [...brokers] };
}
