import type { FastifyInstance } from 'fastify';
import type { z } from 'zod';
import { principalOf, WILDCARD } from '../metadata/acls.ts';
import { quoted } from '../metadata/catalogue/setting.ts';
import type { ClusterImage } from '../metadata/image.ts';
import { quotaKey } from '../metadata/quotas.ts';
import { SCRAM_MECHANISMS, type ScramCredentials, type UserState } from '../metadata/users.ts';
import { ANONYMOUS } from '../security/identity.ts';
import { isPassword, newCredential } from '../security/sasl/scram-keys.ts';
import type { PutUser, UserInfo, UserList } from './access-contract.ts';
import type { BrokerView } from './broker-view.ts';
import { ask, currentImage } from './controller-calls.ts';
import { RequestError } from './request-error.ts';

type Named = { Params: { name: string } };
type Declaration = z.output<typeof PutUser>;

export function addAccessRoutes(v1: FastifyInstance, broker: BrokerView): void {
  v1.get('/users', async (): Promise<UserList> => {
    const image = currentImage(broker);
    const users = [...image.users.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return { users: describeUsers(image, users) };
  });
  v1.get<Named>('/users/:name', async ({ params }) => describeUser(broker, params.name));
  v1.put<Named>('/users/:name', async ({ params, body }) => putUser(broker, ownName(params.name), await parse(body)));
  v1.delete<Named>('/users/:name', async ({ params }, reply) => {
    currentImage(broker);
    await ask(broker, 'deleteUsers', [ownName(params.name)]);
    return reply.code(204).send();
  });
}

/** The ACLs of these two are for everyone, and for all who have not logged in. */
function ownName(name: string): string {
  if (name !== WILDCARD && name !== ANONYMOUS) return name;
  throw new RequestError('INVALID_REQUEST', `${quoted(name)} stands for many clients, so no user can have that name.`);
}

async function putUser(broker: BrokerView, name: string, { password, acls, quotas }: Declaration): Promise<UserInfo> {
  const known = currentImage(broker).users.get(name)?.scram ?? {};
  const scram = password === undefined ? undefined : await credentialsFor(password, known, broker);
  const rates = {
    ...(quotas.producerByteRate && { producer_byte_rate: quotas.producerByteRate }),
    ...(quotas.consumerByteRate && { consumer_byte_rate: quotas.consumerByteRate }),
  };
  await ask(broker, 'declareUsers', [{ name, scram, acls, rates }]);
  return describeUser(broker, name);
}

/** Keeps those that fit the password, since a new salt would make a change of what is none. */
async function credentialsFor(
  password: string | null,
  known: ScramCredentials,
  { host }: BrokerView,
): Promise<ScramCredentials> {
  if (password === null) return {};
  const credentials = { ...known };
  for (const mechanism of SCRAM_MECHANISMS) {
    const credential = known[mechanism];
    if (credential !== undefined && (await isPassword(mechanism, credential, password))) continue;
    credentials[mechanism] = await newCredential(mechanism, password, host.random);
  }
  return credentials;
}

function describeUser(broker: BrokerView, name: string): UserInfo {
  const image = currentImage(broker);
  const user = image.users.get(name);
  const [described] = describeUsers(image, user === undefined ? [] : [user]);
  if (described === undefined) throw new RequestError('NOT_FOUND', `There is no user ${quoted(name)}.`);
  return described;
}

function describeUsers(image: ClusterImage, users: readonly UserState[]): UserInfo[] {
  const aclsOf = new Map(users.map(({ name }): [string, UserInfo['acls']] => [principalOf(name), []]));
  for (const { principal, ...acl } of image.acls.values()) aclsOf.get(principal)?.push(acl);
  return users.map(({ name, scram }) => {
    const rates = image.quotas.get(quotaKey({ user: name }))?.rates;
    return {
      name,
      mechanisms: SCRAM_MECHANISMS.filter((mechanism) => scram[mechanism] !== undefined),
      acls: aclsOf.get(principalOf(name)) ?? [],
      quotas: { producerByteRate: rates?.producer_byte_rate, consumerByteRate: rates?.consumer_byte_rate },
    };
  });
}

/** Unlike the errors of other routes, these never quote a value, which may be a password. */
async function parse(body: unknown): Promise<Declaration> {
  const result = (await import('./access-contract.ts')).PutUser.safeParse(body);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`);
  throw new RequestError('INVALID_REQUEST', problems.join('; ').slice(0, 1500));
}
