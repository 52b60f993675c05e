// The client's side of SASL, and the requests that make users and ACLs. They work against Kafka too.
import { createHash, createHmac, pbkdf2Sync, randomUUID } from 'node:crypto';
import { aclToWire } from '../../../broker/api/acl-codes.ts';
import { type Acl, CLUSTER } from '../../../broker/metadata/acls.ts';
import { CreateAcls } from '../../../broker/protocol/messages/acls.ts';
import { SaslAuthenticate, SaslHandshake } from '../../../broker/protocol/messages/sasl.ts';
import { AlterUserScramCredentials } from '../../../broker/protocol/messages/scram-credentials.ts';
import { ask, WireClient, withLength } from '../../support/wire-client.ts';

export const PASSWORD = 'correct horse, battery=staple ü';

export interface Attempt {
  readonly name: string;
  readonly password?: string;
  readonly mechanism?: string;
  readonly handshakeVersion?: number;
}

/** Gives the error code, and the server's first SCRAM message. Throws if the server cannot prove the password. */
export async function logIn(client: WireClient, attempt: Attempt) {
  const { name, password = PASSWORD, mechanism = 'SCRAM-SHA-256', handshakeVersion = 1 } = attempt;
  const handshake = await client.send(SaslHandshake, { mechanism }, handshakeVersion);
  if (handshake.errorCode !== 0) return { errorCode: handshake.errorCode };
  async function say(text: string) {
    if (handshakeVersion === 1) return client.send(SaslAuthenticate, { authBytes: Buffer.from(text) });
    client.write(withLength(Buffer.from(text)));
    return { errorCode: 0, errorMessage: null, authBytes: await client.nextFrame() };
  }
  if (mechanism === 'PLAIN') return say(`\0${name}\0${password}`);

  const digest = `sha${mechanism.slice(-3)}`;
  const hmac = (key: Buffer, text: string) => createHmac(digest, key).update(text).digest();
  const bare = `n=${name.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${randomUUID()}`;
  const first = await say(`n,,${bare}`);
  if (first.errorCode !== 0) return first;
  const challenge = first.authBytes.toString();
  const [nonce, salt = '', iterations] = challenge.split(',').map((part) => part.slice(2));
  const salted = pbkdf2Sync(
    password,
    Buffer.from(salt, 'base64'),
    Number(iterations),
    Number(digest.slice(3)) / 8,
    digest,
  );
  const clientKey = hmac(salted, 'Client Key');
  const transcript = `${bare},${challenge},c=biws,r=${nonce}`;
  const signature = hmac(createHash(digest).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ (signature[at] as number)));
  const last = await say(`c=biws,r=${nonce},p=${proof.toString('base64')}`);
  const expected = `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`;
  if (last.errorCode === 0 && last.authBytes.toString() !== expected) throw new Error('the server proved nothing');
  return { ...last, salt, iterations };
}

export async function connectAs(port: number, name: string, clientId?: string): Promise<WireClient> {
  const client = await WireClient.connect(port, clientId);
  const { errorCode } = await logIn(client, { name });
  if (errorCode === 0) return client;
  client.close();
  throw new Error(`${name} cannot log in: error ${errorCode}`);
}

export function upsertion(name: string) {
  const salt = Buffer.from('pinch');
  return { name, mechanism: 1, iterations: 4096, salt, saltedPassword: pbkdf2Sync(PASSWORD, salt, 4096, 32, 'sha256') };
}

export async function createUsers(port: number, names: readonly string[]): Promise<void> {
  const { results } = await ask(port, AlterUserScramCredentials, { upsertions: names.map(upsertion) });
  if (results.some(({ errorCode }) => errorCode !== 0)) throw new Error(JSON.stringify(results));
}

/** From text such as `Read Topic orders`, `Deny Write Topic orders-*` (a prefix) or `Alter Cluster`. */
export function aclOf(userName: string, text: string, host = '*'): Acl {
  const [operation, resourceType, name = CLUSTER] = text.replace(/^Deny /, '').split(' ');
  const isPrefix = /.\*$/.test(name);
  return {
    ...({ operation, resourceType } as Pick<Acl, 'operation' | 'resourceType'>),
    resourceName: isPrefix ? name.slice(0, -1) : name,
    patternType: isPrefix ? 'Prefixed' : 'Literal',
    principal: `User:${userName}`,
    host,
    permission: text.startsWith('Deny ') ? 'Deny' : 'Allow',
  };
}

export function creationOf(acl: Acl) {
  const wire = aclToWire(acl);
  return { ...wire, resourcePatternType: wire.patternType };
}

export async function createAcls(port: number, acls: readonly Acl[]): Promise<void> {
  const { results } = await ask(port, CreateAcls, { creations: acls.map(creationOf) });
  if (results.some(({ errorCode }) => errorCode !== 0)) throw new Error(JSON.stringify(results));
}
