import { expect, test } from 'vitest';
import { LogUpkeep } from '../../../broker/replication/log-upkeep.ts';

test('a deletion that failed is tried again, also if one whose order was withdrawn fails after it', async () => {
  const orderFor = (topicId: string) => ({ brokerId: 0, topicId, partitions: [0] });
  const [standing, withdrawn] = [orderFor('standing'), orderFor('withdrawn')];
  const attempts: { topicId: string; end: (isGone: boolean) => void }[] = [];
  const logs = { delete: (topicId: string) => new Promise((end) => attempts.push({ topicId, end })) };
  const upkeep = new LogUpkeep(
    { brokerId: 0, image: { tombstones: new Map([['', standing]]) } },
    logs,
    () => undefined,
  );

  upkeep.followTombstones([{ after: standing }, { after: withdrawn }, { before: withdrawn }]);
  for (const { end } of attempts) end(false);
  await Promise.resolve();
  upkeep.tick();
  expect(attempts.map(({ topicId }) => topicId)).toEqual(['standing', 'withdrawn', 'standing']);
});
