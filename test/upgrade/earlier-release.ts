// Builds an earlier release from this repository's history, with the dependencies of its own lock file.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cachedFolder } from '../support/cached-folder.ts';

const ROOT = join(import.meta.dirname, '../..');

export const COMMIT_OF_0_1_0 = 'da161e666936e27e4d15c4727d81b65518c72e89';

/** Gives the folder of the built release, which later runs find in .cache. */
export function buildRelease(commit: string): string {
  return cachedFolder(`release-${commit}`, (draft) => {
    const remedy = 'It takes a clone with the whole history: in a shallow one, run "git fetch --unshallow".';
    run(ROOT, ['git', 'archive', `--output=${join(draft, 'source.tar')}`, commit], remedy);
    run(draft, ['tar', '-xf', 'source.tar']);
    run(draft, ['npm', 'ci', '--include=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund']);
    run(draft, ['npm', 'run', 'build']);
    if (!existsSync(join(draft, 'dist/native/addon.node'))) {
      throw new Error(`Cannot build the addon of commit ${commit}. Install a C++ compiler, or name one in CXX.`);
    }
  });
}

function run(cwd: string, [command, ...args]: readonly string[], remedy = ''): void {
  // The release's build runs TypeScript, which the machine's own Node may be too old for.
  const env = { ...process.env, PATH: `${dirname(process.execPath)}${delimiter}${process.env.PATH}` };
  const { status, error, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
  if (error !== undefined) throw new Error(`Building the earlier release needs ${command}: ${error.message}`);
  if (status === 0) return;
  throw new Error(
    `Cannot build the earlier release: "${command} ${args.join(' ')}" failed. ${remedy}\n${stdout}${stderr}`,
  );
}
