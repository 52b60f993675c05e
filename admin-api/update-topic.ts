import type { AdminClient } from './client.ts';
import type { TopicInfo, UpdateTopic } from './contract.ts';

/**
 * Changes only the settings that `update` names, also through a broker of release 0.1.0, which takes `config` for all
 * of them. Such a broker gives no `defaults`, and refuses `unset`: so it cannot misread a request meant for a later one.
 */
export function sendUpdate(admin: AdminClient, topic: TopicInfo, update: UpdateTopic): Promise<TopicInfo> {
  const { config, unset, ...shape } = update;
  if ((config ?? unset) === undefined) return admin.updateTopic(topic.name, shape);
  if (topic.defaults !== undefined) return admin.updateTopic(topic.name, { ...update, unset: unset ?? [] });
  const others = Object.entries(topic.config).filter(([key]) => !unset?.includes(key));
  return admin.updateTopic(topic.name, { ...shape, config: { ...Object.fromEntries(others), ...config } });
}
