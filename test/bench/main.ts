// npm run bench -- [throughput] [failover] [wide] [soak] [topics] [overload] [--only tidemark|kafka] [--minutes N]
import { parseArgs } from 'node:util';
import { failover, wideFailover } from './failover.ts';
import { overload } from './overload.ts';
import { soak } from './soak.ts';
import { SYSTEMS, type System } from './systems.ts';
import { throughput } from './throughput.ts';
import { topics } from './topics.ts';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string' }, minutes: { type: 'string', default: '10' } },
});
const BOTH = ['kafka', 'tidemark'];
type Figures = Record<string, number>;

function locally(measure: (system: System) => Promise<Figures>): (name: string) => Promise<Figures> {
  return async (name) => {
    const system = await SYSTEMS[name]();
    return measure(system).finally(() => system.stop());
  };
}

const SECTIONS: Record<string, { systems: string[]; measure(name: string): Promise<Figures> }> = {
  throughput: { systems: BOTH, measure: locally(throughput) },
  failover: { systems: BOTH, measure: locally(failover) },
  wide: { systems: ['tidemark'], measure: locally(wideFailover) },
  soak: { systems: ['tidemark'], measure: locally((system) => soak(system, Number(flags.minutes))) },
  topics: { systems: ['tidemark'], measure: topics },
  overload: { systems: ['tidemark'], measure: overload },
};

function format(value: number | undefined): string {
  if (value === undefined || !Number.isFinite(value)) return '';
  return value >= 100 ? Math.round(value).toLocaleString('en') : String(Number(value.toPrecision(value >= 1 ? 3 : 2)));
}

const sections = positionals.length > 0 ? positionals : ['throughput', 'failover', 'wide'];
const unknown = sections.find((name) => !(name in SECTIONS));
if (unknown !== undefined)
  throw new Error(`there is no section ${unknown}; there are ${Object.keys(SECTIONS).join(', ')}`);

console.log('| | Kafka | Tidemark | Tidemark ÷ Kafka |\n|---|--:|--:|--:|');
for (const { systems, measure } of sections.map((name) => SECTIONS[name])) {
  const figures: Record<string, Figures> = {};
  for (const name of systems.filter((each) => each === (flags.only ?? each))) {
    figures[name] = await measure(name);
  }
  const { kafka = {}, tidemark = {} } = figures;
  for (const row of Object.keys({ ...kafka, ...tidemark })) {
    console.log(`| ${row} | ${[kafka[row], tidemark[row], tidemark[row] / kafka[row]].map(format).join(' | ')} |`);
  }
}
