import { createHash, timingSafeEqual } from 'node:crypto';

/** Whether an Authorization header carries the token. The time that this takes tells nothing about the token. */
export function carriesToken(authorization: string | undefined, token: string): boolean {
  const presented = /^Bearer +(.+)$/i.exec(authorization ?? '')?.[1];
  return presented !== undefined && timingSafeEqual(digest(presented), digest(token));
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
