import type { ItemOf, ProducerIdBlock, RequestName, ResultOf } from '../../controller-api/requests.ts';
import type { ForwardedRequest } from '../../controller-api/session-messages.ts';
import type { Random } from '../../host/random.ts';
import { mayStop } from '../../metadata/may-stop.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import { changeCredentials, changeQuota, createAcl, declareUser, deleteAcls, deleteUser } from './access.ts';
import { changeTopic } from './change-topic.ts';
import { configureBroker, configureTopic } from './configs.ts';
import { electOnRequest } from './elect-on-request.ts';
import { upgradeFormat } from './format.ts';
import { changeLayout, setTopicGoal } from './layout.ts';
import { Plan } from './plan.ts';
import { reassign } from './reassignment.ts';
import { deleteTopic, TopicCreation } from './topics.ts';

const PRODUCER_ID_BLOCK = 100_000;

type Deciders = { readonly [Name in RequestName]: (item: ItemOf<Name>) => ResultOf<Name> };

export function answerRequest(
  commit: Plan,
  request: ForwardedRequest,
  config: BrokerConfig,
  random: Random,
): OrRefusal<unknown>[] {
  const plan = request.validateOnly ? new Plan(commit.image) : commit;
  let creation: TopicCreation | undefined;
  const creating = (): TopicCreation => {
    creation ??= new TopicCreation(plan, config, random);
    return creation;
  };
  const deciders: Deciders = {
    createTopics: (item) => creating().createTopic(item),
    createPartitions: (item) => creating().createPartitions(item),
    deleteTopics: (item) => deleteTopic(plan, config, item),
    configureTopics: (item) => configureTopic(plan, item),
    changeTopics: (item) => changeTopic(plan, config, random, item),
    configureBrokers: (item) => configureBroker(plan, config, item),
    electLeaders: (item) => electOnRequest(plan, item),
    reassignPartitions: (item) => reassign(plan, item),
    setTopicGoals: (item) => setTopicGoal(plan, item),
    changeLayout: (item) => changeLayout(plan, config, item),
    upgradeFormat: (format) => upgradeFormat(plan, config, format),
    mayStop: (brokerId) => accept(mayStop(plan.image, brokerId)),
    createAcls: (item) => createAcl(plan, config, item),
    deleteAcls: (item) => deleteAcls(plan, item),
    changeCredentials: (item) => changeCredentials(plan, config, item),
    changeQuotas: (item) => changeQuota(plan, config, item),
    declareUsers: (item) => declareUser(plan, config, item),
    deleteUsers: (name) => deleteUser(plan, name),
    reserveProducerIds: () => accept(reserveProducerIds(plan)),
    orderRebuild: () => refuse(ErrorCode.INVALID_REQUEST, 'The metadata is whole: no rebuild is waiting for an order.'),
  };
  const decide = deciders[request.name] as ((item: unknown) => OrRefusal<unknown>) | undefined;
  // A broker of a later release may ask for more.
  const unknown = refuse(ErrorCode.UNSUPPORTED_VERSION, `The controller's release does not know ${request.name}.`);
  return request.items.map((item) => decide?.(item) ?? unknown);
}

function reserveProducerIds(plan: Plan): ProducerIdBlock {
  const first = plan.image.nextProducerId;
  plan.draft.add({ type: 'producerIds', next: first + PRODUCER_ID_BLOCK });
  return { first, count: PRODUCER_ID_BLOCK };
}
