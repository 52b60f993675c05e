import type { FastifyInstance } from 'fastify';
import type { z } from 'zod';
import type { BrokerView } from './broker-view.ts';
import { describeCluster, electLeaders, listBrokers } from './cluster-routes.ts';
import type * as contract from './contract.ts';
import { ask } from './controller-calls.ts';
import { serveHighWatermarks } from './group-lag.ts';
import { describeGroup, listGroups, serveGroups } from './group-routes.ts';
import {
  askMayStop,
  changeLayout,
  describeClusterConfig,
  describeLayout,
  replaceClusterConfig,
} from './layout-routes.ts';
import { listPartitions, servePositions } from './partition-routes.ts';
import { cancelReassignments, listReassignments, reassign } from './reassignment-routes.ts';
import { RequestError } from './request-error.ts';
import { serveReports, survey } from './survey.ts';
import { liftThrottle } from './throttle.ts';
import { createTopic, deleteTopic, describeTopic, listTopics, updateTopic } from './topic-routes.ts';
import { listTransactions, serveTransactions } from './transaction-routes.ts';

type Contract = typeof contract;
type Named = { Params: { name: string } };

export function addV1Routes(v1: FastifyInstance, broker: BrokerView): void {
  for (const serve of [serveReports, servePositions, serveHighWatermarks, serveGroups, serveTransactions])
    serve(broker);

  v1.get('/survey', () => survey(broker));
  v1.get('/cluster', async () => describeCluster(broker));
  v1.post('/cluster/rebuild', async (_, reply) => {
    await ask(broker, 'orderRebuild', [null]);
    return reply.code(204).send();
  });
  v1.get('/brokers', async () => listBrokers(broker));
  v1.get<{ Params: { id: string } }>('/brokers/:id/may-stop', async ({ params }) => askMayStop(broker, params.id));
  v1.get('/layout', async () => describeLayout(broker));
  v1.patch('/layout', async ({ body }) => changeLayout(broker, await parse('ChangeLayout', body)));
  v1.get('/config', async () => describeClusterConfig(broker));
  v1.put('/config', async ({ body }) => replaceClusterConfig(broker, await parse('ClusterConfig', body)));

  v1.get('/topics', async () => listTopics(broker));
  v1.post('/topics', async ({ body }, reply) =>
    reply.code(201).send(await createTopic(broker, await parse('CreateTopic', body))),
  );
  v1.get<Named>('/topics/:name', async ({ params }) => describeTopic(broker, params.name));
  v1.patch<Named>('/topics/:name', async ({ params, body }) =>
    updateTopic(broker, params.name, await parse('UpdateTopic', body)),
  );
  v1.delete<Named>('/topics/:name', async ({ params }, reply) => {
    await deleteTopic(broker, params.name);
    return reply.code(204).send();
  });

  v1.get('/partitions', async ({ query }) => listPartitions(broker, await parse('PartitionQuery', query)));

  v1.get('/groups', () => listGroups(broker));
  v1.get<Named>('/groups/:name', ({ params }) => describeGroup(broker, params.name));

  v1.get('/transactions', async () => listTransactions(broker));
  v1.post('/elections', async ({ body }) => electLeaders(broker, await parse('ElectLeaders', body)));

  v1.get('/reassignments', async () => listReassignments(broker));
  v1.post('/reassignments', async ({ body }) => reassign(broker, await parse('Reassign', body)));
  v1.delete('/reassignments', async ({ query, body }) => {
    // A caller who named partitions in a body would otherwise cancel everything.
    if (body !== undefined) throw new RequestError('INVALID_REQUEST', 'Name the topic and partition in the query.');
    return cancelReassignments(broker, await parse('CancelReassignments', query));
  });
  v1.delete('/reassignments/throttle', async (_, reply) => {
    await liftThrottle(broker);
    return reply.code(204).send();
  });
}

/** The schemas are loaded by the first request that has input, so a broker that gets none does not pay their memory. */
async function parse<Name extends keyof Contract>(name: Name, input: unknown): Promise<z.infer<Contract[Name]>> {
  const result = (await import('./contract.ts'))[name].safeParse(input, { reportInput: true });
  if (result.success) return result.data as z.infer<Contract[Name]>;
  const problems = result.error.issues.slice(0, 5).map((issue) => {
    const got =
      issue.input === undefined || typeof issue.input === 'object' ? '' : ` (got ${JSON.stringify(issue.input)})`;
    return `${issue.path.join('.') || 'request'}: ${issue.message}${got}`.slice(0, 300);
  });
  throw new RequestError('INVALID_REQUEST', problems.join('; '));
}
