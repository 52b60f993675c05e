import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { givenSettings } from '../../../broker/process/given-settings.ts';
import { parseBrokerConfig } from '../../../broker/settings/broker-config.ts';
import type { Manifest } from '../../../operator/cluster/manifests.ts';

interface Surroundings {
  readonly pod?: string;
  readonly ip?: string;
  /** The ConfigMaps' data. The node is n1. */
  readonly addresses?: object;
  readonly zones?: object;
}

/** Runs the command of the planned Pod as a kubelet would, with a `tidemark` that prints its arguments, and parses those. */
export function startedBroker(manifests: readonly Manifest[], surroundings: Surroundings = {}) {
  const { pod = 'events-0', ip = '10.1.0.1', addresses = {}, zones = {} } = surroundings;
  const root = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [volume, data] of Object.entries({ addresses, zones })) {
    mkdirSync(join(root, volume));
    for (const [key, value] of Object.entries(data)) writeFileSync(join(root, volume, key), value);
  }
  writeFileSync(join(root, 'tidemark'), '#!/bin/sh\nprintf "%s\\0" $$ "$@"\n', { mode: 0o755 });

  const set = manifests.find(({ kind, name }) => kind === 'StatefulSet' && pod.replace(/-\d+$/, '') === name.name);
  const { command, env } = set.object.spec.template.spec.containers.find(({ name }) => name === 'broker');
  const [program, ...words] = command.map((word) => word.replaceAll('$$', () => '$'));
  const moved = (value = '') => value.replace(/\/etc\/tidemark(?=\/(zones|addresses))/g, root);
  const variables = {
    ...Object.fromEntries(env.map(({ name, value }) => [name, moved(value)])),
    ...{ POD_NAME: pod, POD_IP: ip, NODE_NAME: 'n1', PATH: `${root}:${dirname(process.execPath)}` },
  };
  const run = spawnSync(program, words, { env: variables, encoding: 'utf8' });
  if (run.status !== 0) throw new Error(run.stderr);
  const [pid, ...args] = run.stdout.split('\0').slice(0, -1);
  const flags = args.filter((_, at) => args[at - 1] === '--set');
  const settings = givenSettings({ env: variables, flags });
  const parsed = parseBrokerConfig(settings);
  if (!parsed.ok) throw new Error(parsed.message);
  const listeners = Object.fromEntries(parsed.value.security);
  return { args, flags, variables, settings, listeners, isSameProcess: Number(pid) === run.pid, stderr: run.stderr };
}
