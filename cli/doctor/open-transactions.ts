import type { OpenTransaction } from '../../admin-api/contract.ts';
import { shellWord } from '../terminal/suggest.ts';
import { counted, duration, partitionNamed } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

const NOTE_AFTER_SECONDS = 3;
/** Clients' default transaction.timeout.ms. One that is older was given longer on purpose, or cannot end. */
const WARN_AFTER_SECONDS = 60;
const MAX_NAMED = 5;

export function longTransactions({ transactions = [] }: Facts): Finding[] {
  const long = transactions.filter(({ ageSeconds }) => ageSeconds >= NOTE_AFTER_SECONDS);
  const firsts = long.filter(
    (each, index) => long.findIndex(({ producerId }) => producerId === each.producerId) === index,
  );
  return firsts.slice(0, MAX_NAMED).map((first) =>
    findingOf(
      first,
      long.filter(({ producerId }) => producerId === first.producerId),
    ),
  );
}

function findingOf(
  { transactionalId, producerId, ageSeconds }: OpenTransaction,
  parts: readonly OpenTransaction[],
): Finding {
  const who = transactionalId === null ? `A transaction of producer ${producerId}` : `Transaction ${transactionalId}`;
  return {
    code: 'TransactionOpen',
    severity: ageSeconds >= WARN_AFTER_SECONDS ? 'warning' : 'note',
    cause: `${who} is holding consumers back`,
    evidence: [
      `It has been open for ${duration(ageSeconds)}.`,
      ...parts
        .slice(0, MAX_NAMED)
        .map(
          (part) =>
            `On ${partitionNamed(part)}, read_committed stops at offset ${part.firstOffset}, before ${counted(part.heldRecords, 'record')}.`,
        ),
    ],
    remedies:
      transactionalId === null
        ? [
            {
              advice:
                'No coordinator that answers knows it. Its leader aborts it once all of __transaction_state is led.',
            },
          ]
        : [
            { advice: 'Let its producer finish, or restart it. Its transaction.timeout.ms ends it otherwise.' },
            {
              advice: "Or abort it now with Kafka's tool, which fences the producer:",
              command: `kafka-transactions --bootstrap-server <address> forceTerminateTransaction --transactionalId ${shellWord(transactionalId)}`,
            },
          ],
  };
}
