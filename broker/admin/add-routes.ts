import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Route, RouteName } from '../../admin-api/contract.ts';
import type { PartDirectory } from '../lifecycle/part.ts';
import { RequestError } from './request-error.ts';
import type { RouteContext, RouteHandler, ServesRoutes } from './route.ts';
import { unavailable } from './routes/lookups.ts';

const MAX_PROBLEMS_SHOWN = 5;
const MAX_PROBLEM_CHARS = 300;

/** Adds the routes of all parts, whether they have started or not. */
export function addRoutes(
  app: FastifyInstance,
  broker: RouteContext & { readonly parts: PartDirectory<ServesRoutes<never>> },
): void {
  for (const part of broker.parts.all) {
    const routes = Object.entries(part.routes ?? {}) as [RouteName, RouteHandler<object, unknown, unknown>][];
    for (const [name, handle] of routes) {
      const [method = '', url = ''] = name.split(' ');
      app.route<{ Params: Record<string, string> }>({
        method,
        url,
        async handler(request, reply) {
          const context = broker.parts.contextOf(part);
          if (context === undefined) throw unavailable(broker);
          const [subject = ''] = Object.values(request.params);
          const answer = await handle(context, { subject, input: () => checkedInput(name, request) });
          if (answer === undefined) return reply.code(204).send();
          return reply.code(name === 'POST /v1/topics' ? 201 : 200).send(answer);
        },
      });
    }
  }
}

/** The schemas are loaded by the first request that has input, so a broker that gets none does not pay their memory. */
async function checkedInput(name: RouteName, { body, query }: FastifyRequest): Promise<unknown> {
  const route: Route = (await import('../../admin-api/contract.ts')).ROUTES[name];
  // A caller who named the partitions to cancel in a body would otherwise cancel all.
  if (route.query !== undefined && body !== undefined) {
    throw new RequestError('INVALID_REQUEST', 'This route takes its input in the query, and no body.');
  }
  const options = { reportInput: route.takesSecret === undefined };
  const result = route.query?.safeParse(query, options) ?? route.body?.safeParse(body, options);
  if (result === undefined || result.success) return result?.data;
  const problems = result.error.issues.slice(0, MAX_PROBLEMS_SHOWN).map(({ path, message, input }) => {
    const got = input === undefined || typeof input === 'object' ? '' : ` (got ${JSON.stringify(input)})`;
    return `${path.join('.') || 'request'}: ${message}${got}`.slice(0, MAX_PROBLEM_CHARS);
  });
  throw new RequestError('INVALID_REQUEST', problems.join('; '));
}
