// Loading and warming up the broker takes as long as a dozen runs. So one process holds all patches, each behind a switch.
import { registerHooks } from 'node:module';
import { parseAst } from 'rolldown/parseAst';
import { ruleNamed, sourceOf, urlOf } from './broken-rule.ts';

declare global {
  /** Patched functions read it. */
  var brokenRule: string | undefined;
}

interface Node {
  readonly type: string;
  readonly start: number;
  readonly end: number;
  readonly body?: Node;
}

/** Call it before the broker is imported. The rules stay sound until `breakRule` names one. */
export function loadPatches(names: readonly string[]): void {
  const sources = patchedSources(names);
  registerHooks({
    load: (url, context, next) => ({ ...next(url, context), ...(sources.has(url) && { source: sources.get(url) }) }),
  });
}

/** From now on. Without a name, all rules hold. */
export function breakRule(name: string | undefined): void {
  globalThis.brokenRule = name;
}

/** By URL. A function that a patch changes gets a second body, which runs while that rule is broken. */
export function patchedSources(names: readonly string[]): Map<string, string> {
  const byFile = Map.groupBy(names, (name) => urlOf(ruleNamed(name)).href);
  return new Map([...byFile].map(([url, inFile]) => [url, patchFile(inFile)]));
}

function patchFile(names: readonly string[]): string {
  let source = '';
  const bodies = new Map<number, { body: Node; switches: string }>();
  for (const name of names) {
    const rule = ruleNamed(name);
    source = sourceOf(rule);
    const at = source.indexOf(rule.sound);
    const body = outermostBody(parseAst(source, { lang: 'ts' }), at, at + rule.sound.length);
    if (body === undefined) throw new Error(`the patch of ${name} is not inside one function of ${rule.file}`);
    const broken = source.slice(body.start, at) + rule.broken + source.slice(at + rule.sound.length, body.end);
    const switches = `${bodies.get(body.start)?.switches ?? ''}if (globalThis.brokenRule === '${name}') ${broken} else `;
    bodies.set(body.start, { body, switches });
  }
  for (const { body, switches } of [...bodies.values()].sort((a, b) => b.body.start - a.body.start))
    source = `${source.slice(0, body.start)}{ ${switches}${source.slice(body.start, body.end)} }${source.slice(body.end)}`;
  // Throws if a patch has broken the syntax.
  parseAst(source, { lang: 'ts' });
  return source;
}

function outermostBody(node: Node, start: number, end: number): Node | undefined {
  const covers = (child: Node | null | undefined) => child && child.start <= start && end <= child.end;
  if (node.type.includes('Function') && node.body?.type === 'BlockStatement' && covers(node.body)) return node.body;
  const child = Object.values(node).flat().find(covers);
  return child && outermostBody(child, start, end);
}
