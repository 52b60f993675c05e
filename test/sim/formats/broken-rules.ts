import type { BrokenRule } from '../rules/broken-rule.ts';

export const BROKEN_FORMAT_RULES: Record<string, BrokenRule> = {
  'a-rebuild-upgrades-nothing': {
    file: 'controller/decisions/rebuild.ts',
    sound: 'Math.max(...copies.map(({ format }) => format),',
    broken: 'Math.max(NEWEST_FORMAT,',
    failure: 'format rose unasked',
    faults: ['deleteMetadata', 'crash'],
  },
  'a-volume-follows-the-format': {
    file: 'membership/membership.ts',
    sound: ' && identity.format >= format',
    broken: '',
    failure: 'format not marked',
  },
};
