import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cachedFolder } from './cached-folder.ts';

/** One folder of a Go module, such as `sigs.k8s.io/gateway-api@v1.5.1`, fetched into .cache on first use. */
export function goModuleFolder(module: string, inside: string): string {
  return cachedFolder(`${module}/${inside}`.replace(/[^\w.]+/g, '-'), (folder) => {
    const env = { ...process.env, GOMODCACHE: join(folder, 'modules'), GOFLAGS: '-modcacherw' };
    const told = execFileSync('go', ['mod', 'download', '-json', module], { cwd: folder, env, encoding: 'utf8' });
    cpSync(join(JSON.parse(told).Dir, inside), folder, { recursive: true });
    rmSync(env.GOMODCACHE, { recursive: true });
  });
}
