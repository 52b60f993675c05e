import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { z } from 'zod';
import type { StopAnswer } from '../../admin-api/contract.ts';
import type { Logger } from '../../broker/host/logger.ts';
import type { ObjectName } from '../../kube/objects.ts';

/** The kubelet's port, which is the one that firewalls between a control plane and its nodes leave open. */
export const WEBHOOK_PORT = 10250;
/** Less than the chart lets the API server wait: a drain tries again after a refusal, but ends on a failed call. */
const ANSWER_WITHIN_MS = 12_000;
const MAX_BODY_BYTES = 1024 * 1024;
const MAX_CONNECTIONS = 256;

const Review = z.object({ request: z.object({ uid: z.string(), namespace: z.string(), name: z.string() }) });

export interface WebhookOptions {
  readonly port: number;
  /** Holds `tls.crt` and `tls.key`. */
  readonly certificateFolder: string;
  readonly mayEvict: (pod: ObjectName) => Promise<StopAnswer>;
  readonly log: Logger;
  readonly answerWithinMs?: number;
}

/** Answers the API server, which asks before it evicts a broker's Pod. */
export async function serveEvictionWebhook(options: WebhookOptions): Promise<Server> {
  const { certificateFolder, port, log } = options;
  await readCertificate(certificateFolder);
  const server = createServer(
    {
      // Evictions are rare, so a renewed certificate is taken up by reading it each time.
      SNICallback: (_, done) => void readCertificate(certificateFolder).then((context) => done(null, context), done),
      handshakeTimeout: ANSWER_WITHIN_MS,
      requestTimeout: ANSWER_WITHIN_MS,
    },
    (request, response) => {
      // A connection that was kept would lead to this replica even after it has left the Service.
      response.setHeader('Connection', 'close');
      answer(options, request, response).catch((error) => {
        log.debug({ error: String(error) }, 'a request to the webhook was no AdmissionReview');
        response.writeHead(400).end('Expected an AdmissionReview.\n');
      });
    },
  );
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(port), 'listening');
  return server;
}

async function readCertificate(folder: string): Promise<SecureContext> {
  const [cert, key] = await Promise.all([readFile(join(folder, 'tls.crt')), readFile(join(folder, 'tls.key'))]);
  return createSecureContext({ cert, key });
}

async function answer(options: WebhookOptions, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) {
    response.writeHead(413).end(`Expected a Content-Length of at most ${MAX_BODY_BYTES}.\n`);
    return;
  }
  const { uid, ...pod } = Review.parse(await json(request)).request;
  const { mayStop, reason, warning } = await decideInTime(options, pod);
  if (!mayStop) options.log.info({ ...pod, reason }, 'refused an eviction');
  // With the code and the words of a budget's own refusal, on which tools that drain try again.
  const message = `Cannot evict pod as it would violate the pod's disruption budget. ${pod.name} may not stop: ${reason}.`;
  const verdict = mayStop
    ? { allowed: true, warnings: warning === undefined ? [] : [`${pod.name}: ${warning}.`] }
    : { allowed: false, status: { code: 429, reason: 'TooManyRequests', message } };
  const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid, ...verdict } };
  response.setHeader('Content-Type', 'application/json').end(JSON.stringify(review));
}

function decideInTime(options: WebhookOptions, pod: ObjectName): Promise<StopAnswer> {
  const { mayEvict, answerWithinMs = ANSWER_WITHIN_MS } = options;
  const unsure = (why: string): StopAnswer => ({ mayStop: false, reason: `the operator could not find out (${why})` });
  return Promise.race([
    mayEvict(pod).catch((error: Error) => unsure(error.message)),
    sleep(answerWithinMs, unsure('no answer came in time'), { ref: false }),
  ]);
}
