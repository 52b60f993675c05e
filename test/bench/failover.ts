import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { IDS, type System } from './systems.ts';

const SIGNALS = { stop: 'SIGTERM', crash: 'SIGKILL', freeze: 'SIGSTOP' } as const;
/** A client that retries promptly. With Java's defaults it would wait 30 s on a frozen leader. */
const PROMPT_PRODUCER = {
  'linger.ms': 0,
  'request.timeout.ms': 500,
  'retry.backoff.ms': 20,
  'retry.backoff.max.ms': 100,
  'reconnect.backoff.ms': 20,
  'reconnect.backoff.max.ms': 100,
  'socket.connection.setup.timeout.ms': 500,
  'socket.connection.setup.timeout.max.ms': 500,
};

/** The longest time without an acknowledgement on any one partition. */
async function pause(
  system: System,
  topic: string,
  victim: number,
  signal: string,
  during?: () => void,
): Promise<number> {
  await system.load.ask('startWrites', { topic, producer: PROMPT_PRODUCER });
  const pid = system.pid(victim);
  process.kill(pid, signal);
  await sleep(3000);
  const { pauseMs, failed } = await system.load.ask('finishWrites');
  during?.();
  if (signal === 'SIGSTOP') process.kill(pid, 'SIGKILL');
  if (failed > 0) throw new Error(`${failed} sends failed after ${signal}`);
  await system.restart(victim);
  await system.load.ask('awaitInSync', { topic });
  return pauseMs;
}

async function victimFor(system: System, role: string): Promise<number> {
  const controller = await system.controller();
  return role === 'controller' ? controller : (controller + 1) % IDS.length;
}

export async function failover(system: System): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  for (const [fault, signal] of Object.entries(SIGNALS)) {
    for (const role of ['broker', 'controller']) {
      // A new topic, so that every broker leads some of it.
      const topic = `${fault}-${role}`;
      await system.load.ask('createTopic', { topic, partitions: 6, config: { 'min.insync.replicas': 2 } });
      figures[`pause after ${fault} of a ${role}, ms`] = await pause(
        system,
        topic,
        await victimFor(system, role),
        signal,
      );
    }
  }
  return figures;
}

/** Tidemark alone: the cost of a crash with 10,000 partitions. */
export async function wideFailover(system: System): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  const { cluster, load } = system;
  if (cluster === undefined) return figures;
  const head = () => JSON.parse(readFileSync(join(cluster.directory, 'store/state.tidemark.json'), 'utf8')).body;
  await load.ask('createTopic', { topic: 'wide', partitions: 10_000 });
  for (const role of ['broker', 'controller']) {
    await cluster.admin().electLeaders({ kind: 'preferred' });
    const before = head();
    figures[`10,000 partitions: pause after crash of a ${role}, ms`] = await pause(
      system,
      'wide',
      await victimFor(system, role),
      'SIGKILL',
      () => {
        // Each commit writes the head, and one that starts a snapshot writes its chunks too.
        const after = head();
        const chunks = after.snapshot.version > before.version ? after.snapshot.chunks : 0;
        figures[`10,000 partitions: metadata writes after crash of a ${role}`] =
          after.version - before.version + chunks;
      },
    );
  }
  return figures;
}
