import { JsonEndpoint, type JsonRequest, type JsonResponse } from '../broker/http/json-endpoint.ts';
import { AdminError } from './admin-error.ts';
import { tokenTlsOptions } from './token-tls.ts';

/** OpenSSL's words for an answer that is no TLS, and for a server that has another key. */
const SPEAKS_NO_TLS = /wrong version number|packet length too long/;
const HAS_OTHER_KEY = /alert (decrypt error|illegal parameter)/;

/** A way to an admin port on which nobody can listen in, such as a port-forward. */
export interface Tunnel {
  readonly url: string;
  /** Why the latest connection did not get through. */
  readonly failure?: string | undefined;
  close?(): void;
}

export interface AdminAccess {
  /** Such as http://127.0.0.1:9644. With https the broker proves itself by its certificate, and with http by the token. */
  readonly url: string;
  readonly token: string;
  /** For https, the certificates to trust, as PEM. */
  readonly ca?: string;
  /** The name that the certificate must have, if not the URL's host. */
  readonly servername?: string;
  /** For a broker of release 0.1.0 that has no certificate, and so speaks only plain HTTP. */
  readonly openTunnel?: () => Promise<Tunnel>;
}

type Request = Omit<JsonRequest, 'token'>;

/** Carries requests to one admin port, and never puts the token on a network in clear, whatever the far end answers. */
export class AdminTransport {
  readonly url: string;
  readonly #access: AdminAccess;
  readonly #isKeyedByToken: boolean;
  readonly #direct: JsonEndpoint;
  #tunnelled: Promise<{ tunnel: Tunnel; endpoint: JsonEndpoint }> | undefined;
  #closed = false;

  constructor(access: AdminAccess) {
    const { token, ca, servername } = access;
    const { origin, protocol, hostname, port } = new URL(access.url);
    this.url = origin;
    this.#access = access;
    this.#isKeyedByToken = protocol === 'http:';
    this.#direct = this.#isKeyedByToken
      ? new JsonEndpoint(`https://${hostname}:${port || 80}`, { ...tokenTlsOptions(token), maxCachedSessions: 0 })
      : new JsonEndpoint(origin, { ca, servername });
  }

  /** Rejects with an `AdminError` if no answer came. */
  async call(request: Request): Promise<JsonResponse> {
    const { token, openTunnel } = this.#access;
    try {
      if (this.#tunnelled === undefined) return await this.#direct.call({ ...request, token });
    } catch (error) {
      // A failed handshake has sent no request, so even a write can be repeated.
      const needsTunnel = this.#isKeyedByToken && SPEAKS_NO_TLS.test((error as Error).message);
      if (!needsTunnel || openTunnel === undefined || this.#closed) throw this.#explain(request, error as Error);
      this.#tunnelled ??= openTunnel().then((tunnel) => ({ tunnel, endpoint: new JsonEndpoint(tunnel.url) }));
    }
    const { tunnel, endpoint } = await this.#tunnelled;
    return endpoint.call({ ...request, token }).catch(({ message }: Error) => {
      const cause = tunnel.failure && `${request.method} ${this.url}${request.path}: ${tunnel.failure}`;
      throw new AdminError('UNREACHABLE', cause ?? message);
    });
  }

  close(): void {
    this.#closed = true;
    this.#direct.close();
    void this.#tunnelled?.then(
      ({ tunnel, endpoint }) => {
        endpoint.close();
        tunnel.close?.();
      },
      () => undefined,
    );
  }

  #explain({ method, path }: Request, { message, cause }: Error): AdminError {
    if (!this.#isKeyedByToken) return new AdminError('UNREACHABLE', message);
    const failed = (why: string): string => `${method} ${this.url}${path}: ${why}`;
    if (HAS_OTHER_KEY.test(message)) return new AdminError('UNAUTHORIZED', failed('it has another admin token'), 401);
    if (SPEAKS_NO_TLS.test(message)) {
      const why = 'it speaks only plain HTTP, as a proxy or a broker of release 0.1.0 does, so the token was not sent';
      return new AdminError('UNREACHABLE', failed(why));
    }
    if (/CERT|UNABLE_TO_VERIFY/.test((cause as NodeJS.ErrnoException | undefined)?.code ?? '')) {
      return new AdminError('TLS_REQUIRED', failed('it shows a certificate, which needs an https address'), 403);
    }
    return new AdminError('UNREACHABLE', message.replace(this.#direct.url, this.url));
  }
}
