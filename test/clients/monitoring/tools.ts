// Prometheus and Helm, fetched into .cache on first use.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Finished, finished } from '../../support/finished.ts';

export const ROOT = join(import.meta.dirname, '../../..');
export const CHART = join(ROOT, 'charts/tidemark');
export const RULE_FILE = join(CHART, 'alerts/tidemark.rules.yaml');

type Run = (program: string, ...args: string[]) => void;

/** `install` fills the folder, and may leave anything in `scratch`, where its programs run. */
function installed(name: string, install: (run: Run, folder: string, scratch: string) => void): string {
  const folder = join(ROOT, '.cache', name);
  const [marker, scratch] = [join(folder, 'complete'), join(folder, 'scratch')];
  if (existsSync(marker)) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(scratch, { recursive: true });
  install(
    (program, ...args) => execFileSync(program, args, { cwd: scratch, stdio: ['ignore', 2, 2] }),
    folder,
    scratch,
  );
  rmSync(scratch, { recursive: true });
  writeFileSync(marker, '');
  return folder;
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
