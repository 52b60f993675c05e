import { apisOf } from '../../broker/api/handler.ts';
import { PARTS } from '../../broker/parts.ts';

/** Every API that a broker serves, whichever part has its handler. */
export const SERVED_APIS = apisOf(PARTS.parts);
