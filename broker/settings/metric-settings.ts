import type { Settings } from './setting.ts';
import { oneOf } from './value-types.ts';

export const METRIC_SETTINGS = {
  'metrics.partition.series': {
    type: oneOf('all', 'lagging', 'none'),
    default: 'all',
    doc: 'Which series with a partition label /metrics serves: all, only those whose lag is not zero, or none.',
  },
} satisfies Settings;
