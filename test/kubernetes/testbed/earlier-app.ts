// Prints a folder with what the image of release 0.1.0 has in /app and today's image has not: its own build, and those of
// its packages that today's lock file has dropped or changed. So the two images share all but one small layer.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cachedFolder, digestOf } from '../../support/cached-folder.ts';
import { buildRelease, COMMIT_OF_0_1_0 } from '../../upgrade/earlier-release.ts';

const LOCK = join(import.meta.dirname, '../../../package-lock.json');

function productionPackages(lock: string): Map<string, string> {
  const entries = Object.entries<{ version: string; dev?: true }>(JSON.parse(readFileSync(lock, 'utf8')).packages);
  return new Map(
    entries.filter(([path, { dev }]) => path !== '' && !dev).map(([path, { version }]) => [path, version]),
  );
}

const release = buildRelease(COMMIT_OF_0_1_0);
const folder = cachedFolder(`app-${COMMIT_OF_0_1_0}-${digestOf([LOCK])}`, (draft) => {
  const today = productionPackages(LOCK);
  const earlier = [...productionPackages(join(release, 'package-lock.json'))];
  const differing = earlier.filter(([path, version]) => today.get(path) !== version).map(([path]) => path);
  // The lock also lists the packages of other platforms.
  for (const path of ['package.json', 'dist', ...differing.filter((each) => existsSync(join(release, each)))]) {
    cpSync(join(release, path), join(draft, path), { recursive: true });
  }
});
console.log(folder);
