import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { AnswerOf, InputOf, Route, RouteName } from '../../admin-api/contract.ts';
import type { BrokerView } from './broker-view.ts';
import { serveHighWatermarks } from './group-lag.ts';
import { RequestError } from './request-error.ts';
import { describeCluster, listBrokers, orderRebuild } from './routes/cluster.ts';
import { changeClusterConfig, describeClusterConfig, replaceClusterConfig } from './routes/cluster-config.ts';
import { electLeaders } from './routes/elections.ts';
import { describeFormat, upgradeFormat } from './routes/format.ts';
import { describeGroup, listGroups, serveGroups } from './routes/groups.ts';
import { askMayStop, changeLayout, describeLayout } from './routes/layout.ts';
import { listPartitions, servePositions } from './routes/partitions.ts';
import { cancelReassignments, listReassignments, reassign } from './routes/reassignments.ts';
import { listSetAside, removeSetAside, serveSetAside } from './routes/set-aside.ts';
import { serveReports, survey } from './routes/survey.ts';
import { liftThrottle } from './routes/throttle.ts';
import { createTopic, deleteTopic, describeTopic, listTopics, updateTopic } from './routes/topics.ts';
import { listTransactions, serveTransactions } from './routes/transactions.ts';
import { deleteUser, describeUser, listUsers, putUser } from './routes/users.ts';
import type { SetAsideInventory } from './set-aside/inventory.ts';

const MAX_PROBLEMS_SHOWN = 5;
const MAX_PROBLEM_CHARS = 300;

interface Call<Input> {
  /** What stands in the path for `:name` or `:id`. */
  readonly subject: string;
  input(): Promise<Input>;
}

type Handler<Input, Answer> = (broker: BrokerView, call: Call<Input>) => Answer | Promise<Answer>;

const HANDLERS: { readonly [Name in RouteName]: Handler<InputOf<Name>, AnswerOf<Name>> } = {
  'GET /v1/cluster': describeCluster,
  'POST /v1/cluster/rebuild': orderRebuild,
  'GET /v1/brokers': listBrokers,
  'GET /v1/brokers/:id/may-stop': (broker, { subject }) => askMayStop(broker, subject),
  'GET /v1/survey': survey,
  'GET /v1/layout': describeLayout,
  'PATCH /v1/layout': async (broker, { input }) => changeLayout(broker, await input()),
  'GET /v1/format': describeFormat,
  'PUT /v1/format': async (broker, { input }) => upgradeFormat(broker, await input()),
  'GET /v1/config': describeClusterConfig,
  'PATCH /v1/config': async (broker, { input }) => changeClusterConfig(broker, await input()),
  'PUT /v1/config': async (broker, { input }) => replaceClusterConfig(broker, await input()),
  'GET /v1/set-aside': listSetAside,
  'DELETE /v1/set-aside': async (broker, { input }) => removeSetAside(broker, await input()),

  'GET /v1/topics': listTopics,
  'POST /v1/topics': async (broker, { input }) => createTopic(broker, await input()),
  'GET /v1/topics/:name': (broker, { subject }) => describeTopic(broker, subject),
  'PATCH /v1/topics/:name': async (broker, { subject, input }) => updateTopic(broker, subject, await input()),
  'DELETE /v1/topics/:name': (broker, { subject }) => deleteTopic(broker, subject),
  'GET /v1/partitions': async (broker, { input }) => listPartitions(broker, await input()),

  'POST /v1/elections': async (broker, { input }) => electLeaders(broker, await input()),
  'GET /v1/reassignments': listReassignments,
  'POST /v1/reassignments': async (broker, { input }) => reassign(broker, await input()),
  'DELETE /v1/reassignments': async (broker, { input }) => cancelReassignments(broker, await input()),
  'DELETE /v1/reassignments/throttle': liftThrottle,

  'GET /v1/groups': listGroups,
  'GET /v1/groups/:id': (broker, { subject }) => describeGroup(broker, subject),
  'GET /v1/transactions': listTransactions,
  'GET /v1/users': listUsers,
  'GET /v1/users/:name': (broker, { subject }) => describeUser(broker, subject),
  'PUT /v1/users/:name': async (broker, { subject, input }) => putUser(broker, subject, await input()),
  'DELETE /v1/users/:name': (broker, { subject }) => deleteUser(broker, subject),
};

export function addRoutes(app: FastifyInstance, broker: BrokerView): void {
  for (const [name, handle] of Object.entries(HANDLERS) as [RouteName, Handler<unknown, unknown>][]) {
    const [method = '', url = ''] = name.split(' ');
    app.route<{ Params: Record<string, string> }>({
      method,
      url,
      async handler(request, reply) {
        const [subject = ''] = Object.values(request.params);
        const answer = await handle(broker, { subject, input: () => checkedInput(name, request) });
        if (answer === undefined) return reply.code(204).send();
        return reply.code(name === 'POST /v1/topics' ? 201 : 200).send(answer);
      },
    });
  }
}

/** Answers the questions that other brokers ask when they gather an answer of their own. */
export function servePeers(broker: BrokerView, setAside: SetAsideInventory): void {
  for (const serve of [servePositions, serveHighWatermarks, serveGroups, serveTransactions]) serve(broker);
  for (const serve of [serveReports, serveSetAside]) serve(broker, setAside);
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
