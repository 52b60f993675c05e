import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import type { FormatInfo } from '../../admin-api/contract.ts';
import { FIRST_FORMAT } from '../../broker/protocol/formats.ts';
import { Session } from '../connect/session.ts';
import { show } from '../terminal/output.ts';
import { brokersNamed } from '../terminal/text.ts';
import { type FormatReport, renderFormat, renderUpgrade } from '../views/format.ts';
import { type CommonOptions, onCluster } from './define.ts';

const VOLUME_WAIT_MS = 10_000;
const POLL_MS = 50;

export function addFormat(program: Command): void {
  const format = program.command('format').description('show the stored format, or upgrade it');
  const showing = format
    .command('show', { isDefault: true })
    .description('show the format of the cluster, and what each broker reads');
  onCluster(showing, ['format']).action(showFormat);
  const upgrading = format
    .command('upgrade')
    .description('write the newest format from now on: after this, earlier releases cannot run the cluster');
  onCluster(upgrading, ['format upgrade']).action(upgradeFormat);
}

async function showFormat(options: CommonOptions): Promise<void> {
  const session = await Session.open(options);
  const { admin, info } = await readFormat(session);
  show(options, await withVolumes(admin, info), (report) => renderFormat(report, session.place));
}

/** It asks the brokers also where an operator runs them: `spec.format` is only a lower bound, so nothing undoes this. */
async function upgradeFormat(options: CommonOptions): Promise<void> {
  const { admin, info: before } = await readFormat(await Session.open(options));
  if (before.newestFormat === FIRST_FORMAT) throw new Error(before.obstacle);
  const info = await admin.upgradeFormat(before.newestFormat);
  const deadlineMs = performance.now() + VOLUME_WAIT_MS;
  let report = await withVolumes(admin, info);
  while (report.brokers.some(({ volumeFormat }) => volumeFormat !== null && volumeFormat < info.format)) {
    if (performance.now() > deadlineMs) break;
    await sleep(POLL_MS);
    report = await withVolumes(admin, info);
  }
  show(options, report, (after) => renderUpgrade(after, before.format));
}

/** A broker of release 0.1.0 lacks the route, so any other is asked in its place. */
async function readFormat(session: Session): Promise<{ admin: AdminClient; info: FormatInfo }> {
  const ask = async (admin: AdminClient): Promise<{ admin: AdminClient; info: FormatInfo }> => ({
    admin,
    info: await admin.format(),
  });
  try {
    return await session.read(ask);
  } catch (error) {
    if (!lacksRoute(error)) throw error;
  }
  return Promise.any(session.admins.map(ask)).catch(async ({ errors }: AggregateError) => {
    const earlier = session.admins.filter((_, index) => lacksRoute(errors[index]));
    const ids = await Promise.all(earlier.map(async (admin) => (await admin.cluster()).servedBy.id));
    return { admin: session.admin, info: formatOfFirstRelease(ids.sort((a, b) => a - b)) };
  });
}

function lacksRoute(error: unknown): boolean {
  return error instanceof AdminError && error.status === 404;
}

function formatOfFirstRelease(ids: readonly number[]): FormatInfo {
  return {
    format: FIRST_FORMAT,
    newestFormat: FIRST_FORMAT,
    brokers: ids.map((id) => ({ id, newestFormat: FIRST_FORMAT })),
    obstacle: `Release 0.1.0 reads only format ${FIRST_FORMAT}. Upgrade ${brokersNamed(ids)} first.`,
  };
}

async function withVolumes(admin: AdminClient, info: FormatInfo): Promise<FormatReport> {
  const reports = (await admin.survey()).brokers.filter((report) => report.answered);
  const formats = new Map(reports.map(({ id, volumeFormat = FIRST_FORMAT }) => [id, volumeFormat]));
  return {
    ...info,
    brokers: info.brokers.map((broker) => ({ ...broker, volumeFormat: formats.get(broker.id) ?? null })),
  };
}
