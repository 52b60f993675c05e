// Production's resources ask for more than a cluster on one machine has. Each thing that is left out gets a note.
import type { ConfigValues } from '../broker/settings/setting.ts';
import { topicNameOf } from '../crds/topic.ts';
import type { Resources } from './resources.ts';

export type Note = (text: string) => void;

const REPLICA_SETTINGS = [
  'default.replication.factor',
  'offsets.topic.replication.factor',
  'transaction.state.log.replication.factor',
];

/** `zone` is the one that all the brokers are in, if any. */
export function fitTopics(
  { topics }: Resources,
  brokers: number,
  zone: string | undefined,
  note: Note,
): Resources['topics'] {
  return topics.map(({ topic, source }) => {
    const spec = { ...topic.spec };
    const about = `Topic ${topicNameOf(topic)}`;
    if (spec.replicas !== undefined && spec.replicas > brokers) {
      note(`${about}: replicas is capped from ${spec.replicas} to ${brokers}, the number of brokers.`);
      spec.replicas = brokers;
    }
    if (spec.leaderZones?.some((each) => each !== zone)) {
      note(`${about}: leaderZones is left out, since no broker is in those zones.`);
      spec.leaderZones = undefined;
    }
    return { topic: { ...topic, spec }, source };
  });
}

/** The `spec.config` of all the Clusters. */
export function fitClusterSettings({ clusters }: Resources, brokers: number, note: Note): ConfigValues {
  const settings: Record<string, string> = Object.assign({}, ...clusters.map((each) => each.settings));
  for (const key of REPLICA_SETTINGS.filter((each) => Number(settings[each]) > brokers)) {
    note(`${key} is capped from ${settings[key]} to ${brokers}, the number of brokers.`);
    settings[key] = String(brokers);
  }
  return settings;
}

export function noteWhatIsLeftOut({ clusters, users, foreign }: Resources, note: Note): void {
  for (const { kind, source } of foreign) note(`${source}: the ${kind} is passed over.`);
  for (const { spec, source } of clusters) {
    if (spec.listeners?.length) note(`${source}: listeners are left out. All Users log in at one port, by password.`);
    if (spec.tls !== undefined)
      note(`${source}: tls is left out. Clients speak plain text, and Users log in by password.`);
  }
  for (const { user } of users) {
    const hosts = new Set(user.spec.acls.map(({ host }) => host).filter((host) => host !== '*'));
    if (hosts.size === 0) continue;
    note(
      `User ${user.metadata.name}: some rules are for ${[...hosts].join(' and ')}, and local clients come from 127.0.0.1.`,
    );
  }
}
