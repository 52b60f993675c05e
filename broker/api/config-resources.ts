import type { WithController } from '../controller-api/context.ts';
import type { TopicState } from '../metadata/entities/topics.ts';
import { type ClusterImage, topicNamed } from '../metadata/image.ts';
import type { ResponseOf } from '../protocol/codec/schema.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { AlterConfigs } from '../protocol/messages/alter-configs.ts';
import { ALL_BROKERS } from '../settings/broker-config.ts';
import { type ConfigValues, quoted } from '../settings/setting.ts';
import { distinct, errorFields, forward, REPEATED } from './forwarding.ts';
import type { Call } from './handler.ts';
import { missingTopicCode } from './topic-lookup.ts';

export const ResourceType = { TOPIC: 2, BROKER: 4 } as const;

export interface NamedResource {
  readonly resourceType: number;
  readonly resourceName: string;
}

/** Something that has settings. */
export type Resource =
  { readonly kind: 'topic'; readonly topic: TopicState } | { readonly kind: 'broker'; readonly brokerId: number };

/** Without `unset`, `config` replaces all settings. With it, those that neither names are kept. */
interface Alteration {
  readonly config: ConfigValues;
  readonly unset?: readonly string[];
}

export function resourceKey({ resourceType, resourceName }: NamedResource): string {
  return `${resourceType}/${resourceName}`;
}

export function findResource(image: ClusterImage, { resourceType, resourceName }: NamedResource): OrRefusal<Resource> {
  if (resourceType === ResourceType.TOPIC) {
    const topic = topicNamed(image, resourceName);
    if (topic !== undefined) return accept({ kind: 'topic', topic });
    return refuse(missingTopicCode(resourceName), `There is no topic ${quoted(resourceName)}.`);
  }
  if (resourceType !== ResourceType.BROKER) {
    return refuse(
      ErrorCode.INVALID_REQUEST,
      `Only topics and brokers have settings, not resources of type ${resourceType}.`,
    );
  }
  if (!/^\d{0,10}$/.test(resourceName)) {
    return refuse(ErrorCode.INVALID_REQUEST, `A broker's id is a number, not ${quoted(resourceName)}.`);
  }
  return accept({ kind: 'broker', brokerId: resourceName === '' ? ALL_BROKERS : Number(resourceName) });
}

/** All that AlterConfigs and IncrementalAlterConfigs have in common. */
export async function alterResources<Edit extends { readonly name: string }>(
  call: Call<WithController>,
  request: { resources: readonly (NamedResource & { configs: readonly Edit[] })[]; validateOnly: boolean },
  interpret: (edits: readonly Edit[], resource: Resource) => OrRefusal<Alteration>,
): Promise<ResponseOf<typeof AlterConfigs>> {
  const plans = distinct(request.resources, resourceKey).map(({ item, repeated }) => {
    const repeatsKey = distinct(item.configs, ({ name }) => name).length < item.configs.length;
    const found = repeated || repeatsKey ? REPEATED : findResource(call.context.image, item);
    const alteration = found.ok ? interpret(item.configs, found.value) : found;
    const brokerId = found.ok && found.value.kind === 'broker' ? found.value.brokerId : undefined;
    return { named: item, alteration, brokerId };
  });
  const topics = plans.filter(({ brokerId }) => brokerId === undefined);
  const brokers = plans.filter(({ brokerId }) => brokerId !== undefined);
  const topicChanges = topics.map(({ named, alteration }) =>
    alteration.ok ? accept({ name: named.resourceName, ...alteration.value }) : alteration,
  );
  const brokerChanges = brokers.map(({ brokerId = ALL_BROKERS, alteration }) =>
    alteration.ok ? accept({ brokerId, ...alteration.value }) : alteration,
  );
  const [topicOutcomes, brokerOutcomes] = await Promise.all([
    forward(call, 'configureTopics', topicChanges, request),
    forward(call, 'configureBrokers', brokerChanges, request),
  ]);
  // Kafka keeps INVALID_CONFIG for topics.
  const brokerErrors = brokerOutcomes.map((outcome) =>
    !outcome.ok && outcome.errorCode === ErrorCode.INVALID_CONFIG
      ? refuse(ErrorCode.INVALID_REQUEST, outcome.message)
      : outcome,
  );
  const errors = [...topicOutcomes, ...brokerErrors].map(errorFields);
  const errorsByPlan = new Map([...topics, ...brokers].map((plan, index) => [plan, errors[index]]));
  return { responses: plans.map((plan) => ({ ...plan.named, ...errorsByPlan.get(plan) })) };
}
