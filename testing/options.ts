import { z } from 'zod';
import { checkSettings } from '../apply/settings.ts';
import { accept } from '../broker/protocol/error-codes.ts';
import { ALL_BROKER_SETTINGS } from '../broker/settings/broker-settings.ts';
import { type ConfigValues, canonicalValues } from '../broker/settings/setting.ts';
import { API_VERSION, configSchema } from '../crds/kind.ts';
import { check, describeProblems } from '../crds/problems.ts';
import { checkResources, type Resources } from '../local/resources.ts';
import type { WrittenResource } from '../local/yaml-resources.ts';

const optionsSchema = z.strictObject({
  brokers: z.int().min(1).max(32).default(1),
  topics: z.array(z.looseObject({ name: z.string() })).default([]),
  files: z.array(z.string()).default([]),
  config: configSchema.default({}),
  logs: z.boolean().optional(),
});

/** Checks what a test passed to `startCluster`, and reads its files. */
export async function readOptions(
  given: unknown,
): Promise<{ brokers: number; resources: Resources; settings: ConfigValues }> {
  const options = check(optionsSchema, given);
  if (!options.ok) throw new Error(describeProblems(options.problems));
  const { brokers, topics, files, config } = options.value;
  const settings = checkSettings(config, validateSetting);
  if (!settings.ok) throw new Error(describeProblems(settings.problems).replaceAll('spec.config', 'config'));
  // The YAML parser takes a noticeable part of a start.
  const inFiles = files.length === 0 ? [] : files.flatMap((await import('../local/yaml-resources.ts')).resourcesIn);
  return { brokers, resources: checkResources([...inFiles, ...topics.map(asResource)]), settings: settings.value };
}

/** The settings of single listeners are checked later, with all the others. */
function validateSetting(values: ConfigValues): ReturnType<typeof canonicalValues> {
  const isForListener = Object.keys(values).some((key) => key.startsWith('listener.name.'));
  return isForListener ? accept(values) : canonicalValues(ALL_BROKER_SETTINGS, 'broker setting', values);
}

function asResource({ name, ...spec }: { name: string }, index: number): WrittenResource {
  const value = { apiVersion: API_VERSION, kind: 'Topic', metadata: { name }, spec: { cluster: 'local', ...spec } };
  return { value, sourceOf: () => `topics[${index}]` };
}
