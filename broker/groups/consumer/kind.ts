import type { GroupKind, GroupLoader } from '../group-kind.ts';
import { ClassicMembers } from './classic-members.ts';
import type { ConsumerGroup } from './consumer-group.ts';
import { CONSUMER_STATES, type ConsumerServices } from './contract.ts';
import { answerClassicJoin, newConsumerGroup } from './conversion.ts';
import { answerHeartbeat } from './heartbeat.ts';
import { type ConsumerRecord, consumerCodec } from './records.ts';
import { StoredState } from './stored-state.ts';

export const consumerKind: GroupKind<ConsumerGroup, ConsumerRecord> = {
  states: CONSUMER_STATES,
  adminProtocol: 'consumer',
  codec: consumerCodec,
  newLoader,
  classicJoin: answerClassicJoin,
  classicMembers: (consumer) => new ClassicMembers(consumer),
  consumerHeartbeat: answerHeartbeat,
};

function newLoader(_groupId: string, { budget }: ConsumerServices): GroupLoader<ConsumerGroup, ConsumerRecord> {
  const stored = new StoredState(budget);
  return {
    apply: (record) => stored.apply(record),
    get isBlank(): boolean {
      return stored.isBlank;
    },
    finish: (group) => newConsumerGroup(group, stored),
  };
}
