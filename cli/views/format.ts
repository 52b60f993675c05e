import type { FormatInfo } from '../../admin-api/contract.ts';
import type { Place } from '../connect/target.ts';
import { table } from '../terminal/style.ts';
import { tidemark } from '../terminal/suggest.ts';
import { brokersNamed, present } from '../terminal/text.ts';

export interface FormatReport extends FormatInfo {
  /** `volumeFormat` is null for a broker that did not answer. */
  readonly brokers: (FormatInfo['brokers'][number] & { readonly volumeFormat: number | null })[];
}

export function renderFormat(report: FormatReport, place: Place): string[] {
  const rows = report.brokers.map(({ id, newestFormat, volumeFormat }) => [
    String(id),
    String(newestFormat ?? '-'),
    String(volumeFormat ?? '-'),
  ]);
  const heading = `The cluster writes format ${report.format}.`;
  return [heading, ...table(['BROKER', '>READS UP TO', '>VOLUME'], rows), nextStep(report, place)];
}

function nextStep({ format, newestFormat, obstacle }: FormatInfo, place: Place): string {
  if (obstacle !== undefined) return obstacle;
  if (format === newestFormat) return 'That is the newest of this release.';
  return `Once you will not roll back, go to format ${newestFormat}: ${tidemark(place, 'format upgrade')}`;
}

export function renderUpgrade({ format, brokers }: FormatReport, earlierFormat: number): string[] {
  const silent = brokers.filter(({ volumeFormat }) => volumeFormat === null).map(({ id }) => id);
  const behind = brokers.filter(({ volumeFormat }) => (volumeFormat ?? format) < format).map(({ id }) => id);
  return present(
    format === earlierFormat
      ? `The cluster already writes format ${format}.`
      : `The cluster now writes format ${format}. Releases that do not read it can no longer run here.`,
    silent.length > 0 && `No answer came from ${brokersNamed(silent)}. A broker takes up the format when it returns.`,
    behind.length > 0 && `The volume is not yet marked on ${brokersNamed(behind)}. The broker's log says why.`,
  );
}
