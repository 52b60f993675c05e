#!/usr/bin/env node
import { Command } from 'commander';
import { runWithClusterCommands } from './commands/index.ts';
import { version } from './terminal/arguments.ts';

await runWithClusterCommands(
  new Command('kubectl tidemark').description('Inspect and operate Tidemark clusters on Kubernetes').version(version()),
);
