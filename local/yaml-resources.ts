import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from 'yaml';
import { readText } from '../broker/process/text-file.ts';
import { fieldPath } from '../crds/problems.ts';

export interface WrittenResource {
  readonly value: unknown;
  /** The file, the document, and the line of the field, or else of the resource. */
  sourceOf(field?: string): string;
}

/** Of a file, or of the files directly in a folder that kubectl would take. Throws if there are none. */
export function resourcesIn(path: string): WrittenResource[] {
  const files = statSync(path, { throwIfNoEntry: false })?.isDirectory()
    ? readdirSync(path)
        .filter((name) => /\.(ya?ml|json)$/.test(name))
        .sort()
        .map((name) => join(path, name))
    : [path];
  const resources = files.flatMap(resourcesInFile);
  if (resources.length === 0) throw new Error(`${path} holds no resources`);
  return resources;
}

/** As kubectl reads a file: it passes over empty documents, and takes the items of a List. */
function resourcesInFile(path: string): WrittenResource[] {
  const lineCounter = new LineCounter();
  const text = readText(path).replace(/\r\n?/g, '\n');
  return parseAllDocuments(text, { merge: true, lineCounter }).flatMap((document, index) => {
    const source = `${path}, document ${index + 1}`;
    const [error] = document.errors;
    if (error !== undefined) throw new Error(`${source}: ${error.message}`);
    const written = (value: unknown, node: unknown): WrittenResource => ({
      value: withoutNulls(value),
      sourceOf(field): string {
        const offset = offsetOfField(node, field, []) ?? offsetOf(node) ?? document.range[0];
        return `${source}, line ${lineCounter.linePos(offset).line}`;
      },
    });
    const value: { kind?: unknown; items?: unknown } | null = document.toJS();
    if (value === null) return [];
    const isList = typeof value.kind === 'string' && value.kind.endsWith('List');
    if (!isList || !Array.isArray(value.items)) return [written(value, document.contents)];
    return value.items.map((item, at) => written(item, document.getIn(['items', at], true)));
  });
}

/** Kubernetes drops a field that has no value. */
function withoutNulls(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name, withoutNulls(field)]));
}

function offsetOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

function offsetOfField(node: unknown, field: string | undefined, path: readonly string[]): number | undefined {
  for (const { name, start, value } of childrenOf(node)) {
    const childPath = [...path, name];
    const offset = fieldPath(childPath) === field ? offsetOf(start) : offsetOfField(value, field, childPath);
    if (offset !== undefined) return offset;
  }
  return undefined;
}

function childrenOf(node: unknown): { name: string; start: unknown; value: unknown }[] {
  if (isSeq(node)) return node.items.map((value, at) => ({ name: String(at), start: value, value }));
  if (!isMap(node)) return [];
  return node.items.map(({ key, value }) => ({ name: String(isScalar(key) ? key.value : key), start: key, value }));
}
