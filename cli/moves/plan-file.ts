import { isNode, LineCounter, parseDocument } from 'yaml';
import { z } from 'zod';
import { Reassign } from '../../admin-api/contract.ts';
import { readText } from '../../broker/process/text-file.ts';
import { partitionNamed } from '../terminal/text.ts';

export type Move = Reassign['reassignments'][number];

/** The format of kafka-reassign-partitions. A broker has one volume, so `log_dirs` says nothing. */
const PlanFile = z.strictObject({
  version: z.literal(1).optional(),
  partitions: z.array(Reassign.shape.reassignments.element.extend({ log_dirs: z.array(z.string()).optional() })).min(1),
});

export function readPlan(path: string): Move[] {
  const text = readText(path).replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter });
  const [error] = document.errors;
  if (error !== undefined) throw new Error(`${path} is neither JSON nor YAML: ${error.message.split(/:?\n/)[0]}`);
  const placeOf = (field: readonly PropertyKey[]): string => {
    const node = document.getIn(field, true);
    const line = isNode(node) && node.range ? ` (line ${lineCounter.linePos(node.range[0]).line})` : '';
    return `${field.join('.') || 'plan'}${line}`;
  };
  const plan = PlanFile.safeParse(document.toJS());
  if (!plan.success) {
    const problems = plan.error.issues.slice(0, 5).map((issue) => `${placeOf(issue.path)}: ${issue.message}`);
    throw new Error(`${path}: ${problems.join('; ')}`);
  }
  const seen = new Set<string>();
  return plan.data.partitions.map(({ topic, partition, replicas }) => {
    const name = partitionNamed({ topic, partition });
    if (seen.has(name)) throw new Error(`${path} names ${name} twice.`);
    seen.add(name);
    return { topic, partition, replicas };
  });
}
