import { z } from 'zod';
import { JsonEndpoint, type JsonRequest } from '../store/adapters/json-endpoint.ts';
import { type PutUser, UserInfo, UserList } from './access-contract.ts';
import { type AdminClientOptions, AdminError } from './client.ts';
import { ErrorBody } from './contract.ts';

/** Longer than a broker waits for the controller. */
const TIMEOUT_MS = 15_000;

/** Calls one broker's /v1/users. Every method rejects with an `AdminError`. */
export class AccessClient {
  readonly #endpoint: JsonEndpoint;
  readonly #common: Pick<JsonRequest, 'token' | 'timeoutMs'>;

  constructor({ url, token, timeoutMs = TIMEOUT_MS, ca, servername }: AdminClientOptions) {
    this.#endpoint = new JsonEndpoint(url, { ca, servername });
    this.#common = { token, timeoutMs };
  }

  async users(): Promise<UserInfo[]> {
    return (await this.#call(UserList, { method: 'GET', path: '/v1/users' })).users;
  }

  /** Undefined if there is no such user. */
  user(name: string): Promise<UserInfo | undefined> {
    return this.#call(UserInfo, { method: 'GET', path: userPath(name) }).catch((error: AdminError) =>
      error.code === 'NOT_FOUND' ? undefined : Promise.reject(error),
    );
  }

  putUser(name: string, user: PutUser): Promise<UserInfo> {
    return this.#call(UserInfo, { method: 'PUT', path: userPath(name), body: user });
  }

  /** Succeeds also if there was none. */
  async deleteUser(name: string): Promise<void> {
    await this.#call(z.unknown(), { method: 'DELETE', path: userPath(name) });
  }

  close(): void {
    this.#endpoint.close();
  }

  async #call<Body>(schema: z.ZodType<Body>, request: Pick<JsonRequest, 'method' | 'path' | 'body'>): Promise<Body> {
    const { status, body } = await this.#endpoint.call({ ...request, ...this.#common }).catch(({ message }: Error) => {
      throw new AdminError('UNREACHABLE', message);
    });
    const answer = status < 300 ? schema.safeParse(body) : undefined;
    if (answer?.success) return answer.data;
    const error = ErrorBody.safeParse(body).data?.error;
    const foreign = `${this.#endpoint.url} is no Tidemark broker: it answered with status ${status}`;
    throw new AdminError(error?.code ?? 'BAD_RESPONSE', error?.message ?? foreign, status);
  }
}

function userPath(name: string): string {
  return `/v1/users/${encodeURIComponent(name)}`;
}
