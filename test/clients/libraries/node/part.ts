import { createInterface } from 'node:readline';

export const [bootstrap, name] = process.argv.slice(2) as [string, string];

const orders = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** Sends one number after another until the first order comes, and resolves at the second. */
export async function produceUntilTold(send: (value: string, partition: number) => Promise<unknown>): Promise<void> {
  let isProducing = true;
  void orders.next().then(() => {
    isProducing = false;
  });
  for (let number = 0; isProducing; number++) {
    await send(String(number), number % 3);
    console.log(`acknowledged ${number}`);
  }
  console.log('produced all');
  await orders.next();
}
