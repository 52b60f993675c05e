#!/usr/bin/env node
import { Command } from 'commander';
import { version } from './arguments.ts';
import { runWithClusterCommands } from './commands/index.ts';

await runWithClusterCommands(
  new Command('kubectl tidemark').description('Inspect and operate Tidemark clusters on Kubernetes').version(version()),
);
