import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from '../host/logger.ts';
import type { TlsKeys } from '../host/network.ts';
import type { CertificatePaths } from '../settings/listener-security.ts';
import { decodeText } from './text-file.ts';

/** The files are read, not watched: Kubernetes replaces a link above them, which a watch on them never sees. */
const POLL_MS = 1000;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----/g;

type Texts = Omit<TlsKeys, 'expiresAtMs'>;

/** A certificate, its key and the authorities, as the files last held them whole. */
export class CertificateFiles {
  readonly #paths: CertificatePaths;
  readonly #logger: Logger;
  readonly #servesPeers: boolean;
  #keys: TlsKeys;
  #timer: NodeJS.Timeout | undefined;
  #problem: string | undefined;

  private constructor(paths: CertificatePaths, logger: Logger, keys: TlsKeys, servesPeers: boolean) {
    this.#servesPeers = servesPeers;
    this.#paths = paths;
    this.#logger = logger;
    this.#keys = keys;
    this.#pollLater();
  }

  /** Rejects, naming the file, if they cannot be used. */
  static async open(paths: CertificatePaths, logger: Logger, servesPeers = false): Promise<CertificateFiles> {
    const keys = check(paths, await read(paths));
    const cause = whyRejected(paths, keys, servesPeers);
    if (cause !== undefined) logger.error({ file: paths.cert, cause }, 'others will reject the certificate');
    return new CertificateFiles(paths, logger, keys, servesPeers);
  }

  get keys(): TlsKeys {
    return this.#keys;
  }

  async reload(): Promise<void> {
    const file = this.#paths.cert;
    try {
      const texts = await read(this.#paths);
      if (texts.cert !== this.#keys.cert || texts.key !== this.#keys.key || texts.ca !== this.#keys.ca) {
        const keys = check(this.#paths, texts);
        const cause = whyRejected(this.#paths, keys, this.#servesPeers);
        if (cause !== undefined) throw new Error(cause);
        this.#keys = keys;
        this.#logger.info({ file, expires: new Date(keys.expiresAtMs).toISOString() }, 'loaded a new certificate');
      }
      this.#problem = undefined;
    } catch (error) {
      const cause = (error as Error).message;
      if (cause !== this.#problem) this.#logger.warn({ file, cause }, 'keeping the old certificate');
      this.#problem = cause;
    }
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #pollLater(): void {
    this.#timer = setTimeout(() => this.reload().then(() => this.#timer && this.#pollLater()), POLL_MS).unref();
  }
}

async function read(paths: CertificatePaths): Promise<Texts> {
  const text = async (path: string): Promise<string> => {
    const bytes = await readFile(path).catch(({ code }) => Promise.reject(new Error(`${path}: ${code}`)));
    return decodeText(bytes, path);
  };
  return {
    cert: await text(paths.cert),
    key: await text(paths.key),
    ca: paths.ca === null ? undefined : await text(paths.ca),
  };
}

function check(paths: CertificatePaths, texts: Texts): TlsKeys {
  const [certificate] = certificatesIn(paths.cert, texts.cert);
  if (paths.ca !== null) certificatesIn(paths.ca, texts.ca ?? '');
  const key = attempt(`${paths.key} holds no unencrypted PEM key`, () =>
    createPrivateKey({ key: texts.key, passphrase: '' }),
  );
  if (!certificate?.checkPrivateKey(key)) throw new Error(`${paths.key} is not the key of ${paths.cert}`);
  attempt(`${paths.cert} cannot be used for TLS`, () => createSecureContext(texts));
  return { ...texts, expiresAtMs: Date.parse(certificate.validTo) };
}

/** Why the far end of a connection would not take these keys now. */
function whyRejected(paths: CertificatePaths, keys: TlsKeys, servesPeers: boolean): string | undefined {
  const chain = certificatesIn(paths.cert, keys.cert);
  const own = chain[0] as X509Certificate;
  if (keys.expiresAtMs < Date.now()) return `${paths.cert} has expired`;
  if (Date.parse(own.validFrom) > Date.now()) return `${paths.cert} is not valid before ${own.validFrom}`;
  if (!servesPeers || paths.ca === null) return undefined;
  const authorities = certificatesIn(paths.ca, keys.ca ?? '');
  return leadsToRoot(own, chain, authorities) ? undefined : `${paths.cert} comes from no authority in ${paths.ca}`;
}

/** As in OpenSSL, a chain must end in an authority that is its own issuer. */
function leadsToRoot(own: X509Certificate, chain: X509Certificate[], authorities: X509Certificate[]): boolean {
  const isCurrent = ({ validFrom, validTo }: X509Certificate): boolean =>
    Date.parse(validFrom) <= Date.now() && Date.now() <= Date.parse(validTo);
  const issuers = [...chain, ...authorities].filter((each) => each.ca && isCurrent(each));
  const reached = new Set([own]);
  for (const certificate of reached) {
    const isRoot = certificate.issuer === certificate.subject;
    if (isRoot && authorities.some(({ raw }) => raw.equals(certificate.raw))) return true;
    for (const issuer of issuers) {
      if (certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey)) reached.add(issuer);
    }
  }
  return false;
}

/** OpenSSL would stop quietly at a damaged one, and leave out all that follow. */
function certificatesIn(path: string, text: string): X509Certificate[] {
  const starts = [...text.matchAll(CERTIFICATE)].map(({ index }) => index);
  if (starts.length === 0) throw new Error(`${path} holds no PEM certificate`);
  return starts.map((start, n) =>
    attempt(`certificate ${n + 1} of ${path} is damaged`, () => new X509Certificate(text.slice(start, starts[n + 1]))),
  );
}

function attempt<Value>(problem: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw new Error(`${problem} (${(error as NodeJS.ErrnoException).code})`);
  }
}
