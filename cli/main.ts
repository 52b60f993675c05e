#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { collect, wholeNumber } from './arguments.ts';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

// Each command loads only its own code: a broker never pays for the Kubernetes client.
const program = new Command('tidemark').description('A Kafka-compatible broker and its operator').version(version);

program
  .command('dev')
  .description('run a cluster on this machine')
  .option('--brokers <count>', 'how many brokers', wholeNumber(1, 32), 3)
  .option('--port <port>', 'broker N serves clients on this port + N', wholeNumber(1, 65535), 9092)
  .option('--admin-port <port>', 'broker N serves HTTP on this port + N', wholeNumber(1, 65535), 9644)
  .option('--data-dir <path>', 'where all data is kept', '.tidemark')
  .option('--set <key=value>', 'a setting for every broker (repeatable)', collect)
  .option('-f, --filename <path>', 'YAML with Topic resources to apply (repeatable)', collect)
  .option('--no-restart', 'leave a broker down once it exits')
  .action(async (options) => (await import('./dev/command.ts')).dev(options));

program
  .command('broker')
  .description('run one broker')
  .option('--config <path>', 'a file of key=value settings')
  .option('--set <key=value>', 'a setting, over those of the file (repeatable)', collect)
  .action(async (options) => (await import('./broker.ts')).broker(options));

program
  .command('operator')
  .description('run the Kubernetes operator')
  .requiredOption('--image <image>', "the brokers' image, for a Cluster that names none")
  .option('--image-pull-secret <name>', "a Secret for pulling the brokers' image (repeatable)", collect)
  .option('--namespace <name>', "where the operator's own Lease is")
  .option('--cluster-domain <domain>', 'the DNS suffix of Services', 'cluster.local')
  .option('--admin-port <port>', 'serves /healthz and /readyz', wholeNumber(1, 65535), 9644)
  .option('--log-level <level>', 'debug, info, warn or error', 'info')
  .action(async (options) => (await import('./operator.ts')).operator(options));

await program.parseAsync().catch((error: Error) => {
  console.error(`tidemark: ${error.message}`);
  process.exit(1);
});
