import fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { ErrorBody } from '../../admin-api/contract.ts';
import type { Logger } from '../host/logger.ts';
import { ClientGone } from '../host/scheduling/client.ts';
import { carriesToken } from '../http/bearer-token.ts';
import { addRoutes } from './add-routes.ts';
import { processMetrics } from './metrics/process.ts';
import { ScrapesInFlight } from './metrics/scrapes-in-flight.ts';
import { BrokerMetrics } from './metrics.ts';
import type { AdminPortContext } from './port-part.ts';
import { RequestError } from './request-error.ts';

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_CONNECTIONS = 1024;

export interface AdminServerOptions {
  readonly broker: AdminPortContext;
  /** Two during a rotation. */
  readonly tokens: readonly string[];
  readonly logger: Logger;
}

export function createAdminServer({ broker, tokens, logger }: AdminServerOptions): FastifyInstance {
  const metrics = new BrokerMetrics(broker.parts, processMetrics(), broker.host.scheduler);
  const scrapes = new ScrapesInFlight();
  const onError = (error: FastifyError, _: FastifyRequest, reply: FastifyReply): void =>
    sendError(error, reply, logger);
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 30_000,
    connectionTimeout: 60_000,
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 8192 },
    frameworkErrors: onError,
    // No route has a JSON schema. Without these, fastify would load its own compilers all the same.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  });
  app.server.maxConnections = MAX_CONNECTIONS;
  app.setErrorHandler(onError);
  app.setNotFoundHandler(async ({ method, url }) => {
    throw new RequestError('NOT_FOUND', `There is no route ${method} ${url}.`);
  });

  app.get('/healthz', async () => 'ok\n');
  app.get('/readyz', async (_, reply) => {
    const readiness = broker.readiness();
    return readiness.ready ? 'ok\n' : reply.code(503).send(`${readiness.reason}\n`);
  });
  app.get('/metrics', async (_, reply) => {
    const page = await metrics.render();
    const bytes = page.reduce((sum, { length }) => sum + length, 0);
    return reply.type(metrics.contentType).header('content-length', bytes).send(scrapes.stream(page, reply.raw));
  });

  const needsTls = broker.config.security.get('ADMIN')?.certificate !== undefined;
  // A plugin of its own, so that its hooks leave the open routes alone.
  app.register(async (v1) => {
    v1.addHook('onRequest', async (request, reply) => {
      if (needsTls && !('encrypted' in request.socket)) {
        throw new RequestError('TLS_REQUIRED', 'This broker serves /v1 only by https.');
      }
      if (tokens.some((token) => carriesToken(request.headers.authorization, token))) return;
      reply.header('www-authenticate', 'Bearer');
      throw new RequestError('UNAUTHORIZED', 'Send the admin token as "Authorization: Bearer <token>".');
    });
    v1.addHook('onResponse', async ({ method, url, ip }, { statusCode }) => {
      if (method !== 'GET' && statusCode < 300) logger.info({ method, url, from: ip }, 'admin request');
    });
    addRoutes(v1, broker);
  });
  return app;
}

function noCompiler(): never {
  throw new Error('admin routes are validated by the contract, not by JSON schemas');
}

function sendError(error: FastifyError, reply: FastifyReply, logger: Logger): void {
  if (error instanceof ClientGone) return;
  const status = error instanceof RequestError ? error.status : (error.statusCode ?? 500);
  if (status === 500) logger.error({ err: error }, 'admin request failed');
  const otherCode = status < 500 ? 'INVALID_REQUEST' : 'UNKNOWN_SERVER_ERROR';
  const code = error instanceof RequestError ? error.code : otherCode;
  const message = status === 415 ? 'Send the body with "Content-Type: application/json".' : error.message;
  reply.code(status).send({ error: { code, message } } satisfies ErrorBody);
}
