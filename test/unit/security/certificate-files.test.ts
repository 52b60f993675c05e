import { createPrivateKey } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CertificateFiles } from '../../../broker/process/certificate-files.ts';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';

const authority = await createAuthority('test');
const issue = (validDays?: number) => issueCertificate(authority, { subject: 'CN=x', usage: 'server', validDays });
const GOOD = { ...(await issue()), ca: authority.cert };
const encrypted = createPrivateKey(GOOD.key).export({
  type: 'pkcs8',
  format: 'pem',
  cipher: 'aes-128-cbc',
  passphrase: 'x',
});

const FOREIGN = await issueCertificate(await createAuthority('test'), { subject: 'CN=x', usage: 'server' });
const tomorrow = new Date(Date.now() + 86_400_000);

async function opened(servesPeers = true) {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const paths = { cert: join(folder, 'cert'), key: join(folder, 'key'), ca: join(folder, 'ca') };
  const write = (texts: object) => {
    for (const [name, text] of Object.entries(texts)) writeFileSync(join(folder, name), text);
  };
  const warnings: object[] = [];
  const logger = { debug() {}, info() {}, error() {}, warn: (fields: object) => warnings.push(fields) };
  write(GOOD);
  const files = await CertificateFiles.open(paths, logger, servesPeers);
  files.close();
  return { files, write, warnings };
}

test.each([
  ['is not the key of', { key: authority.key }],
  ['holds no unencrypted PEM key', { key: encrypted }],
  ['holds no PEM certificate', { cert: '' }],
  ['certificate 2 of', { ca: authority.cert + authority.cert.slice(0, 200) }],
  ['has expired', await issue(-0.01)],
  ['is not valid before', await issueCertificate(authority, { subject: 'CN=x', usage: 'server', notBefore: tomorrow })],
  ['comes from no authority', FOREIGN],
  ['comes from no authority', { ca: (await createAuthority('other')).cert }],
])('the old keys stay, with one warning: %s', async (cause, texts) => {
  const { files, write, warnings } = await opened();
  write(texts);
  await files.reload();
  await files.reload();
  expect(files.keys).toMatchObject(GOOD);
  expect(warnings).toMatchObject([{ cause: expect.stringContaining(cause) }]);
});

test('files from another system are read', async () => {
  const { files, write } = await opened();
  const { cert, key } = await issue(500);
  write({ cert: `\uFEFF${cert.replaceAll('\n', '\r\n')}`, key: `Bag Attributes\n${key}` });
  await files.reload();
  expect(Math.round((files.keys.expiresAtMs - Date.now()) / 86_400_000)).toBe(500);
});

test("a certificate that only clients see need not come from the clients' authority", async () => {
  const { files, write } = await opened(false);
  write(FOREIGN);
  await files.reload();
  expect(files.keys).toMatchObject(FOREIGN);
});
