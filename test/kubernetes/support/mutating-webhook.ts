import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';
import type { Namespace } from './namespace.ts';

/** Has the API server pass each write of these resources in the namespace through `mutate`. Resolves with what ends that. */
export async function serveMutatingWebhook<Body>(
  namespace: Namespace,
  rules: object[],
  mutate: (object: Body, operation: 'CREATE' | 'UPDATE') => void,
): Promise<() => Promise<void>> {
  const authority = await createAuthority('webhook');
  const pair = await issueCertificate(authority, { subject: 'CN=webhook', usage: 'server', hosts: ['127.0.0.1'] });
  const server = createServer(pair, async (incoming, response) => {
    const { request, ...review } = await json(incoming);
    mutate(request.object, request.operation);
    const changes = ['metadata', 'spec'].map((part) => ({ op: 'add', path: `/${part}`, value: request.object[part] }));
    const patch = Buffer.from(JSON.stringify(changes)).toString('base64');
    const answer = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    response.setHeader('Content-Type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const webhook = {
    name: 'mutate.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    clientConfig: { url, caBundle: btoa(authority.cert) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace.name } },
    rules,
  };
  const kind = 'MutatingWebhookConfiguration';
  const metadata = { name: namespace.name };
  await namespace.apply({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata, webhooks: [webhook] });
  return async () => {
    await namespace.kubectl('delete', kind, namespace.name);
    server.close().closeAllConnections();
  };
}
