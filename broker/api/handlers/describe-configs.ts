import type { BasicContext } from '../../lifecycle/part.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { DescribeConfigs } from '../../protocol/messages/describe-configs.ts';
import { ALL_BROKERS } from '../../settings/broker-config.ts';
import { describeConfigsAccess } from '../access/cluster-rules.ts';
import { findResource, type NamedResource, resourceKey } from '../config-resources.ts';
import {
  type ConfigDescription,
  describeBrokerConfig,
  describeBrokerDefaults,
  describeTopicConfig,
} from '../configs/describe.ts';
import { distinct, errorFields } from '../forwarding.ts';
import { defineHandler } from '../handler.ts';

export const describeConfigs = defineHandler(DescribeConfigs, describeConfigsAccess, (request, { context }) => ({
  results: distinct(request.resources, resourceKey).map(({ item }) => {
    const { resourceType, resourceName } = item;
    const keys = new Set(item.configurationKeys);
    const outcome = describe(item, context);
    const configs = (outcome.ok ? outcome.value : [])
      .filter(({ name }) => keys.size === 0 || keys.has(name))
      .map((config) => ({
        ...config,
        synonyms: request.includeSynonyms ? config.synonyms : [],
        documentation: request.includeDocumentation ? config.documentation : null,
      }));
    return { resourceType, resourceName, configs, ...errorFields(outcome) };
  }),
}));

function describe(named: NamedResource, { image, config }: BasicContext): OrRefusal<ConfigDescription[]> {
  const resource = findResource(image, named);
  if (!resource.ok) return resource;
  if (resource.value.kind === 'topic') return accept(describeTopicConfig(image, resource.value.topic));
  const { brokerId } = resource.value;
  if (brokerId === ALL_BROKERS) return accept(describeBrokerDefaults(image));
  if (brokerId === config['node.id']) return accept(describeBrokerConfig(image, config));
  return refuse(
    ErrorCode.INVALID_REQUEST,
    `This is broker ${config['node.id']}. Ask broker ${brokerId} for its settings.`,
  );
}
