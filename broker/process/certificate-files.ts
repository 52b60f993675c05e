import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from '../host/logger.ts';
import type { TlsKeys } from '../host/network.ts';
import type { CertificatePaths } from '../metadata/listener-security.ts';

/** The files are read, not watched: Kubernetes replaces a link above them, which a watch on them never sees. */
const POLL_MS = 1000;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----/g;

type Texts = Omit<TlsKeys, 'expiresAtMs'>;

/** A certificate, its key and the authorities, as the files last held them whole. */
export class CertificateFiles {
  readonly #paths: CertificatePaths;
  readonly #logger: Logger;
  #keys: TlsKeys;
  #timer: NodeJS.Timeout | undefined;
  #problem: string | undefined;

  private constructor(paths: CertificatePaths, logger: Logger, keys: TlsKeys) {
    this.#paths = paths;
    this.#logger = logger;
    this.#keys = keys;
    this.#pollLater();
  }

  /** Rejects, naming the file, if they cannot be used. */
  static async open(paths: CertificatePaths, logger: Logger): Promise<CertificateFiles> {
    const keys = check(paths, await read(paths));
    if (keys.expiresAtMs < Date.now()) logger.error({ file: paths.cert }, 'the certificate has expired');
    return new CertificateFiles(paths, logger, keys);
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
        if (keys.expiresAtMs < Math.min(Date.now(), this.#keys.expiresAtMs)) throw new Error(`${file} has expired`);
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
    const content = await readFile(path, 'utf8').catch(({ code }) => Promise.reject(new Error(`${path}: ${code}`)));
    return content.replace(/^\uFEFF/, '');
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
