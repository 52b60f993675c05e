import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { batchOf } from '../../support/batches.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { errorsIn, TRIALS } from './guarded-apis.ts';
import { aclOf, connectAs, createAcls, createUsers } from './logins.ts';

/** Makes what the guarded calls name, on Kafka or on Tidemark, and gives the topic `t`. */
export async function setStage(superPort: number, scramPort: number): Promise<WireTopic> {
  const topic = await WireTopic.create([superPort], 't');
  await WireTopic.create([superPort], 'hidden');
  await topic.produce(batchOf(['first', 'second']));
  const topics = ['t', 'hidden'].map((name) => ({ name, partitions: [{ committedOffset: 2 }] }));
  for (const groupId of ['g', 'hidden']) {
    await eventually(async () => {
      await ask(superPort, FindCoordinator, { coordinatorKeys: [groupId] });
      return errorsIn(await ask(superPort, OffsetCommit, { groupId, topics }, 9)).length === 0;
    });
  }
  await createUsers(superPort, ['nobody', 'bystander', 'reader', ...TRIALS.map(({ user }) => user)]);
  await createAcls(superPort, [...TRIALS.flatMap(({ acls }) => acls), aclOf('bystander', 'Read Topic t')]);
  await createAcls(superPort, [aclOf('reader', 'Read Group g'), aclOf('reader', 'Read Topic t')]);
  // Kafka's broker hears of these later than its controller answers.
  await eventually(async () => {
    const client = await connectAs(scramPort, 'reader');
    const answer = await client.send(Metadata, { topics: [{ name: 't' }] }).finally(() => client.close());
    return errorsIn(answer).length === 0;
  });
  return topic;
}
