import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments } from 'yaml';

export function examplePath(name: string): string {
  return fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));
}

export function exampleResources(name: string): { spec: object }[] {
  return parseAllDocuments(readFileSync(examplePath(name), 'utf8')).map((document) => document.toJS());
}
