import type { BasicContext, Part } from '../lifecycle/part.ts';
import { Limits } from './limits.ts';

export interface WithLimits {
  readonly limits: Limits;
}

export const limitsPart: Part<Pick<BasicContext, 'host'>, WithLimits> = {
  name: 'limits',
  start: ({ host }) => ({ provides: { limits: new Limits(host) } }),
};
