// On what release 0.1.0 has written. test/upgrade has the refusals, which take brokers of that release.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DATA_FOLDERS, startOn, WRITTEN_AT_MS } from '../fixtures/data-folder.ts';
import { commandLineOf } from '../support/command-line.ts';

test('the command, doctor and the metrics show the format before and after its upgrade', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-format-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(DATA_FOLDERS, '0.1.0/stopped'), folder, { recursive: true });
  const cluster = await startOn(folder, WRITTEN_AT_MS + 300_000, {});
  onTestFinished(() => cluster.stop());
  const { tidemark, json } = commandLineOf(() => cluster);
  const metrics = () =>
    Promise.all(['cluster', 'volume', 'newest'].map((of) => cluster.metric(`tidemark_${of}_format`)));

  expect((await tidemark('format')).stdout).toMatch(
    /^The cluster writes format 1\.\nBROKER +READS UP TO +VOLUME\n0 +2 +1\nOnce you .*: tidemark format upgrade --data-dir /,
  );
  expect(JSON.parse((await tidemark('doctor -o json')).stdout).findings).toContainEqual(
    expect.objectContaining({ code: 'FormatUpgradable', severity: 'note' }),
  );
  expect(await metrics()).toEqual([1, 1, 2]);
  await expect(cluster.admin().upgradeFormat(3)).rejects.toMatchObject({ status: 400, code: 'INVALID_UPDATE_VERSION' });

  expect(await json('format upgrade')).toEqual({
    format: 2,
    newestFormat: 2,
    brokers: [{ id: 0, newestFormat: 2, volumeFormat: 2 }],
  });
  expect((await tidemark('format upgrade')).stdout).toBe('The cluster already writes format 2.\n');
  expect((await tidemark('doctor')).stdout).not.toContain('writes format');
  expect(await metrics()).toEqual([2, 2, 2]);
});
