import { PARTS } from '../../broker/parts.ts';

/** Every API that a broker serves, whichever part has its handler, in the order of their keys. */
export const SERVED_APIS = PARTS.parts
  .flatMap(({ handlers = [] }) => handlers.map(({ api }) => api))
  .sort((a, b) => a.key - b.key);
