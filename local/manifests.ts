// Reads YAML and JSON as kubectl does, and remembers the lines.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type YAMLError,
} from 'yaml';
import { fieldsOf } from '../apply/resource.ts';
import { fieldPath } from '../crds/problems.ts';
import { numberTrap, plainScalarOf } from './plain-scalars.ts';

/** The files that kubectl takes from a folder. */
export const MANIFEST_NAME = /\.(ya?ml|json)$/;

export interface Remark {
  readonly line: number;
  readonly message: string;
}

interface Unreadable extends Remark {
  readonly document: number;
}

/** One object: a document, or an item of a List. */
export interface Manifest {
  readonly value: unknown;
  /** From 1. */
  readonly document: number;
  /** The template that Helm says it came from. */
  readonly template: string | undefined;
  /** Where YAML reads it otherwise than people do. */
  readonly traps: readonly Remark[];
  /** Of the field, or else of the nearest one above it that is written. */
  lineOf(field?: string): number;
}

/** Bounds what a few lines of aliases can expand to. */
const MAX_ALIAS_USES = 10_000;
const TEMPLATE = 'This is a template. Check what it renders, as with: helm template CHART | tidemark check -f -';
/** What a line that the parser refuses may have, and its own message would not name. */
const STRAY_TEXT: readonly (readonly [RegExp, string])[] = [
  [/\{\{/, TEMPLATE],
  [/\u00a0/, 'This line has a no-break space, as text from a web page may. Replace it with a plain one.'],
  [/^```/, 'This line is Markdown. Remove it.'],
  [/^\s*\/\//, 'JSON has no comments, and those of YAML start with #. Remove this line.'],
  [/^(<{7}|={7}|>{7})/, 'This line marks a conflict of a merge. Resolve it.'],
];
const QUOTE_STAR = 'A value that starts with * is an alias in YAML. Put it in quotes.';

/** A document that cannot be read gives one error, and does not hide the others. */
export function parseManifests(written: string): { manifests: Manifest[]; errors: Unreadable[] } {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  // Files that were joined keep their byte order marks, and JSON objects follow each other with nothing between.
  const joined = written.replace(/\r\n?/g, '\n').replace(/^\ufeff/gm, '');
  const text = /^\s*\{/.test(joined) ? joined.replace(/^\}\s*\n(?=\{)|\}\n(?=\{")/gm, '$&--- ') : joined;
  const [manifests, errors]: [Manifest[], Unreadable[]] = [[], []];
  for (const [index, document] of parseAllDocuments(text, {
    merge: true,
    lineCounter,
    prettyErrors: false,
  }).entries()) {
    const [start, , end] = document.range;
    const [error] = document.errors;
    const fault = error ? { offset: error.pos[0], message: explained(error, text) } : unreadableIn(document, text);
    if (fault !== undefined) {
      errors.push({ document: index + 1, line: lineAt(fault.offset), message: fault.message });
      continue;
    }
    const template = /^# Source: (.+)$/m.exec(text.slice(start, end))?.[1];
    try {
      readAsKubectl(document);
      for (const { value, node } of objectsIn(document.toJS({ maxAliasCount: MAX_ALIAS_USES }), document.contents)) {
        manifests.push({
          value: withoutNulls(value),
          document: index + 1,
          template,
          traps: trapsIn(node).map(({ offset, message }) => ({ line: lineAt(offset), message })),
          lineOf: (field = '') => lineAt(offsetOfField(node, field, []) ?? offsetOf(node) ?? start),
        });
      }
    } catch (thrown) {
      errors.push({
        document: index + 1,
        line: lineAt(start),
        message: `The document cannot be read: ${(thrown as Error).message}.`,
      });
    }
  }
  return { manifests, errors };
}

interface Spot {
  readonly offset: number;
  readonly message: string;
}

function explained({ code, message, pos: [offset] }: YAMLError, text: string): string {
  const end = text.indexOf('\n', offset);
  const line = text.slice(text.lastIndexOf('\n', offset) + 1, end < 0 ? undefined : end);
  const [, cause] = STRAY_TEXT.find(([pattern]) => pattern.test(line)) ?? [];
  if (cause !== undefined) return cause;
  if (code === 'BAD_ALIAS') return QUOTE_STAR;
  if (code === 'TAB_AS_INDENT') return `${message}. Use spaces.`;
  if (code !== 'DUPLICATE_KEY')
    return `${message}. Look at the indentation, the colons and the quotes here and just above.`;
  const key = /^["']?([^:"'\n]{0,80})/.exec(text.slice(offset, offset + 90))?.[1];
  const remedy = /^(apiVersion|kind)\b/.test(line) ? 'Put --- on a line before each resource' : 'Keep one';
  return `${key} is written twice, and only one would count. ${remedy}.`;
}

/** What the parser lets through, and kubectl does not. */
function unreadableIn(document: Document, text: string): Spot | undefined {
  const anchors = new Set<string>();
  let fault: Spot | undefined;
  visit(document, (_, node) => {
    const offset = offsetOf(node) ?? 0;
    if (isAlias(node) && !anchors.has(node.source)) {
      fault ??= { offset, message: `This document has no anchor &${node.source}. ${QUOTE_STAR}` };
    } else if (isMap(node) && text.startsWith('{{', offset)) fault ??= { offset, message: TEMPLATE };
    else if (isNode(node) && node.anchor !== undefined) anchors.add(node.anchor);
  });
  return fault;
}

function readAsKubectl(document: Document): void {
  visit(document, {
    Scalar(_, node): void {
      if (node.type === 'PLAIN' && node.tag === undefined) node.value = plainScalarOf(node.source ?? '') ?? node.value;
    },
  });
}

/** kubectl passes over an empty document, and takes the items of a List. */
function objectsIn(value: unknown, node: unknown, isItem = false): { value: unknown; node: unknown }[] {
  if (value === null && !isItem) return [];
  const { kind, items = null } = fieldsOf(value);
  if (typeof kind !== 'string' || !kind.endsWith('List') || !(items === null || Array.isArray(items))) {
    return [{ value, node }];
  }
  const nodes = isMap(node) ? node.get('items', true) : undefined;
  return (items ?? []).flatMap((item, at) => objectsIn(item, isSeq(nodes) ? nodes.items[at] : node, true));
}

/** Kubernetes drops a field that has no value. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name, withoutNulls(field)]));
}

function trapsIn(object: unknown): Spot[] {
  const traps: Spot[] = [];
  const spec = isMap(object) ? object.get('spec', true) : undefined;
  if (!isMap(spec)) return traps;
  const config = spec.get('config', true);
  visit(spec, (_, node, path) => {
    const message = isPair(node)
      ? emptyKeyTrap(String(node.key), node.value, path.at(-1) === config)
      : isScalar(node) &&
        typeof node.value === 'number' &&
        !isFileMode(path.at(-1)) &&
        numberTrap(node.source ?? '', node.value);
    if (message) traps.push({ offset: offsetOf(isPair(node) ? node.key : node) ?? 0, message });
  });
  return traps;
}

/** A volume's permissions are meant to be octal. */
function isFileMode(parent: unknown): boolean {
  return isPair(parent) && ['mode', 'defaultMode'].includes(String(parent.key));
}

function emptyKeyTrap(key: string, value: unknown, isSetting: boolean): string | undefined {
  const dropped = `${JSON.stringify(key.slice(0, 80))} has no value, so Kubernetes drops it.`;
  // Only between braces can a key stand without its colon.
  if (value === null)
    return `${dropped} Between braces, a colon needs a space after it, and a value with a comma needs quotes.`;
  return isSetting && isScalar(value) && value.source === '' && value.value === null
    ? `${dropped} Give it one, or remove it.`
    : undefined;
}

function offsetOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

function offsetOfField(node: unknown, field: string, path: readonly PropertyKey[]): number | undefined {
  for (const { name, start, value } of childrenOf(node)) {
    const child = fieldPath([...path, name]);
    if (!field.startsWith(child) || !/^($|[.[])/.test(field.slice(child.length))) continue;
    return offsetOfField(value, field, [...path, name]) ?? offsetOf(start);
  }
  return undefined;
}

function childrenOf(node: unknown): { name: PropertyKey; start: unknown; value: unknown }[] {
  if (isSeq(node)) return node.items.map((value, at) => ({ name: at, start: value, value }));
  if (!isMap(node)) return [];
  return node.items.map(({ key, value }) => ({ name: String(isScalar(key) ? key.value : key), start: key, value }));
}
