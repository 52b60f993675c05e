export { AdminClient as AccessClient } from './client.ts';
