import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');

/** A copy of some of the source's folders, which one test may change, compile and run. */
export class SourceCopy {
  readonly #folder = mkdtempSync(join(tmpdir(), 'tidemark-source-'));

  constructor(...folders: string[]) {
    onTestFinished(() => rmSync(this.#folder, { recursive: true }));
    for (const path of [...folders, 'package.json']) {
      cpSync(join(ROOT, path), join(this.#folder, path), { recursive: true });
    }
    symlinkSync(join(ROOT, 'node_modules'), join(this.#folder, 'node_modules'));
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.#folder, path)), { recursive: true });
    writeFileSync(join(this.#folder, path), text);
  }

  /** Writes the example of docs/contributing.md whose first line names this path. */
  writeExample(path: string): void {
    const [, fromExample] = readFileSync(join(ROOT, 'docs/contributing.md'), 'utf8').split(`\`\`\`ts\n// ${path}\n`);
    this.write(path, fromExample.slice(0, fromExample.indexOf('```')));
  }

  /** Fails unless the file holds what is to be replaced. */
  replace(path: string, pattern: RegExp, replacement: string): void {
    const text = readFileSync(join(this.#folder, path), 'utf8');
    expect(text).toMatch(pattern);
    this.write(path, text.replace(pattern, replacement));
  }

  /** The compiler's errors in these files and in all that they import, each on one line that starts with its path. */
  async typeErrors(...files: string[]): Promise<string[]> {
    const compilerOptions = { rootDir: '.', noEmit: true, incremental: false, tsBuildInfoFile: null, pretty: false };
    const config = { extends: join(ROOT, 'tsconfig.json'), files, include: [], compilerOptions };
    this.write('tsconfig.json', JSON.stringify(config));
    return this.#execute(join(ROOT, 'node_modules/.bin/tsc')).then(
      () => [],
      ({ stdout, message }) => (stdout || message).replace(/\n +/g, ' ').trim().split('\n'),
    );
  }

  /** Gives the JSON that the program prints. */
  async run(file: string): Promise<unknown> {
    return JSON.parse((await this.#execute(process.execPath, file)).stdout);
  }

  #execute(command: string, ...args: string[]) {
    return promisify(execFile)(command, args, { cwd: this.#folder });
  }
}
