// Prometheus and Helm, fetched into .cache on first use.
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildStep, cachedFolder } from '../../support/cached-folder.ts';
import { type Finished, finished } from '../../support/finished.ts';

export const ROOT = join(import.meta.dirname, '../../..');
export const CHART = join(ROOT, 'charts/tidemark');
export const RULE_FILE = join(CHART, 'alerts/tidemark.rules.yaml');

type Run = (program: string, ...args: string[]) => void;

/** `install` fills the folder, and may leave anything in `scratch`, where its programs run. */
function installed(name: string, install: (run: Run, folder: string, scratch: string) => void): string {
  return cachedFolder(name, (folder) => {
    const scratch = join(folder, 'scratch');
    mkdirSync(scratch);
    install((program, ...args) => buildStep(scratch, program, ...args), folder, scratch);
    rmSync(scratch, { recursive: true });
  });
}

/** From Debian's package, which is unpacked and not installed, so that no service starts. */
export function prometheusProgram(name: 'prometheus' | 'promtool'): string {
  const home = installed('prometheus', (run, folder, scratch) => {
    mkdirSync(join(scratch, 'lists/partial'), { recursive: true });
    const settings = [`Dir::State::Lists=${scratch}/lists`, `Dir::Cache=${scratch}`, 'APT::Sandbox::User=root'];
    const apt = (...args: string[]) => run('apt-get', '-qq', ...settings.flatMap((each) => ['-o', each]), ...args);
    apt('update');
    // Later releases of Debian have a package for each.
    for (const program of ['prometheus', 'promtool']) {
      if (existsSync(join(folder, 'usr/bin', program))) continue;
      apt('download', program);
      run('dpkg', '-x', readdirSync(scratch).find((file) => file.startsWith(`${program}_`)) as string, folder);
    }
  });
  return join(home, 'usr/bin', name);
}

export function promtool(args: readonly string[], input?: string): Promise<Finished> {
  return finished(spawn(prometheusProgram('promtool'), args), { input });
}

/** For the commands that read only files. */
export function promtoolOn(args: readonly string[], content: string): Promise<Finished> {
  const folder = mkdtempSync(join(tmpdir(), 'promtool-'));
  writeFileSync(join(folder, 'input.yaml'), content);
  return promtool([...args, join(folder, 'input.yaml')]).finally(() => rmSync(folder, { recursive: true }));
}

export function helm(args: readonly string[], input?: string): Promise<Finished> {
  const home = installed('helm', (run, folder, scratch) =>
    run(
      'micromamba',
      'create',
      '-y',
      '-q',
      '-r',
      scratch,
      '-p',
      `${folder}/conda`,
      '-c',
      'conda-forge',
      'kubernetes-helm',
    ),
  );
  return finished(spawn(join(home, 'conda/bin/helm'), args), { input });
}
