// An alert carries the first steps of its entry in the runbook, since whoever is paged may have no copy of that.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The chart replaces it by `monitoring.alerts.runbookUrl`. */
export const RUNBOOK = 'docs/runbook.md';
const LEAD = '**First steps.**';

const ENTRIES = readFileSync(join(import.meta.dirname, '..', RUNBOOK), 'utf8').split(/^## /m);

/** As plain text, with a line for each item of a list. */
export function firstStepsOf(alertName: string): string {
  const paragraphs = ENTRIES.find((entry) => entry.startsWith(`${alertName}\n`))?.split('\n\n');
  const steps = paragraphs?.find((paragraph) => paragraph.startsWith(LEAD));
  if (steps === undefined) throw new Error(`${RUNBOOK} has no paragraph that begins with ${LEAD} for ${alertName}.`);
  return steps
    .trim()
    .replace(LEAD, 'First steps:')
    .replace(/\n(?!\d+\. ) */g, ' ')
    .replace(/\[([^\]]+)\]\([^)]+\)/g, '$1')
    .replaceAll('*', '');
}
