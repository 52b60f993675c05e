import type { Command } from 'commander';
import { findTarget } from '../connect/find-target.ts';
import { Session } from '../connect/session.ts';
import { type Place, Unreachable } from '../connect/target.ts';
import { diagnose, diagnoseSilence, isHealthy } from '../doctor/diagnose.ts';
import { gatherWholeFacts } from '../doctor/facts.ts';
import type { Finding } from '../doctor/finding.ts';
import { show } from '../terminal/output.ts';
import { bad, good } from '../terminal/style.ts';
import { renderFinding } from '../views/findings.ts';
import { type CommonOptions, onCluster } from './define.ts';

/** Not 1, so that a script can tell a sick cluster from a mistyped command. */
const EXIT_UNHEALTHY = 2;

export function addDoctor(program: Command): void {
  const command = program.command('doctor').description('say what is wrong, why, and how to mend it');
  onCluster(command, ['doctor', 'doctor --cluster events -n shop -o json']).action(async (options: CommonOptions) => {
    const findings = await examine(options);
    const healthy = isHealthy(findings);
    if (!healthy) process.exitCode = EXIT_UNHEALTHY;
    show(options, { healthy, findings }, ({ findings }) => [
      ...findings.flatMap((finding) => [...renderFinding(finding), '']),
      healthy ? `${good('✓')} The cluster is healthy.` : bad('The cluster is not healthy.'),
    ]);
  });
}

async function examine(options: CommonOptions): Promise<Finding[]> {
  let place: Place | undefined;
  try {
    const session = new Session(await findTarget(options), options);
    place = session.place;
    await session.connect();
    return diagnose(await gatherWholeFacts(session));
  } catch (error) {
    if (error instanceof Unreachable) return [diagnoseSilence(error, place)];
    throw error;
  }
}
