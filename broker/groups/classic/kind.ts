import { upgradeAndAnswer } from '../consumer/conversion.ts';
import type { GroupKind, GroupLoader } from '../group-kind.ts';
import { ClassicGroup } from './classic-group.ts';
import { CLASSIC_STATES, type ClassicServices } from './contract.ts';
import { answerJoin } from './join.ts';
import { type ClassicRecord, classicCodec } from './records.ts';

export const classicKind: GroupKind<ClassicGroup, ClassicRecord> = {
  states: CLASSIC_STATES,
  adminProtocol: 'classic',
  codec: classicCodec,
  newLoader,
  classicJoin: answerJoin,
  classicMembers: (classic) => classic,
  consumerHeartbeat: upgradeAndAnswer,
};

function newLoader(groupId: string, services: ClassicServices): GroupLoader<ClassicGroup, ClassicRecord> {
  const classic = new ClassicGroup(groupId, services);
  let isBlank = true;
  return {
    apply({ value }): void {
      classic.restore(value);
      isBlank = value === null;
    },
    get isBlank(): boolean {
      return isBlank;
    },
    finish: () => classic,
  };
}
