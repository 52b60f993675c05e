import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AdminClient } from '../../admin-api/client.ts';
import { createAuthority, issueCertificate } from '../../operator/certificates/issue.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';

test('commands reach a cluster that wants TLS and SCRAM, and name a wrong password or certificate', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const authority = await createAuthority('test');
  const { cert, key } = await issueCertificate(authority, {
    subject: 'CN=broker',
    usage: 'server',
    hosts: ['127.0.0.1'],
  });
  const files = { ca: authority.cert, certificate: cert, key, right: 'correct horse\r\n', wrong: 'battery staple' };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const locations = ['ca', 'certificate', 'key'].map((name) => [`ssl.${name}.location`, join(folder, name)]);
  const settings = { 'listener.security.protocol.map': 'CLIENT:SASL_SSL,ADMIN:SSL', ...Object.fromEntries(locations) };
  const cluster = await DevCluster.start({ brokers: 1, settings });
  onTestFinished(() => cluster.stop());
  const access = new AdminClient({
    url: cluster.adminUrl(0).replace('http', 'https'),
    token: cluster.token,
    ca: files.ca,
  });
  await access.putUser('ada', { password: 'correct horse' });
  access.close();

  const { tidemark } = commandLineOf(() => cluster);
  const signIn = (password: string) => `--user ada --password-file ${join(folder, password)}`;
  const trust = `--ca-file ${join(folder, 'ca')}`;
  expect(await tidemark('topics create secrets')).toMatchObject({ status: 0 });
  expect(await tidemark(`produce secrets ${trust} ${signIn('right')}`, 'hush')).toMatchObject({ stderr: '' });
  expect((await tidemark(`consume secrets -e ${trust} ${signIn('right')}`)).stdout).toBe('hush\n');
  expect((await tidemark(`consume secrets ${trust} ${signIn('wrong')}`)).stderr).toMatch(
    /^tidemark: broker 0: .*(password|credentials)/i,
  );
  expect((await tidemark(`consume secrets --tls ${signIn('right')}`)).stderr).toMatch(
    /^tidemark: broker 0: .*certificate/,
  );
});
