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
  const bodies = new Map<number, { body: Node; text: string }>();
  for (const name of names) {
    const rule = ruleNamed(name);
    source = sourceOf(rule);
    const from = source.indexOf(rule.sound);
    const to = from + rule.sound.length;
    const body = outermostBody(parseAst(source, { lang: 'ts' }), from, to);
    if (body === undefined) throw new Error(`the patch of ${name} is not inside one function of ${rule.file}`);
    const isBroken = `globalThis.brokenRule === '${name}'`;
    const broken = source.slice(body.start, from) + rule.broken + source.slice(to, body.end);
    const other = bodies.get(body.start)?.text ?? source.slice(body.start, body.end);
    const isBlock = body.type === 'BlockStatement';
    const text = isBlock ? `{ if (${isBroken}) ${broken} else ${other} }` : `${isBroken} ? (${broken}) : (${other})`;
    bodies.set(body.start, { body, text });
  }
  for (const { body, text } of [...bodies.values()].sort((a, b) => b.body.start - a.body.start))
    source = source.slice(0, body.start) + text + source.slice(body.end);
  // Throws if a patch has broken the syntax.
  parseAst(source, { lang: 'ts' });
  return source;
}

function outermostBody(node: Node, from: number, to: number): Node | undefined {
  const covers = (child: Node | null | undefined) => child && child.start <= from && to <= child.end;
  if (node.type.includes('Function') && covers(node.body)) return node.body;
  const child = Object.values(node).flat().find(covers);
  return child && outermostBody(child, from, to);
}
