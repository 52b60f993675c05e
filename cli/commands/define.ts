import { type Command, InvalidArgumentError, Option } from 'commander';
import type { TargetOptions } from '../connect/target.ts';
import { wholeNumber } from '../terminal/arguments.ts';
import type { OutputOptions } from '../terminal/output.ts';

export type CommonOptions = TargetOptions & OutputOptions;

export const index = wholeNumber(0, 2 ** 31 - 1);
export const positive = wholeNumber(1, 2 ** 31 - 1);

export function commonOptions(): Option[] {
  return [
    new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'),
    ...[
      new Option('--data-dir <path>', 'that of "tidemark dev" (default: the nearest .tidemark)'),
      new Option('--cluster <name>', 'a Cluster on Kubernetes (default: the only one)'),
      new Option('-n, --namespace <name>', "its namespace (default: the context's)"),
      new Option('--context <name>', 'a context of the kubeconfig'),
      new Option('--kubeconfig <path>', 'the kubeconfig (default: as kubectl)'),
      new Option('--url <urls>', 'admin addresses of brokers, separated by commas'),
      new Option('--token-file <path>', 'their admin token (default: $TIDEMARK_TOKEN)'),
      new Option('--ca-file <path>', 'the certificates to trust (PEM)'),
    ].map((option) => option.helpGroup('Which cluster:')),
  ];
}

/** Ends the definition of a command that acts on a cluster. Examples leave out the program's name. */
export function onCluster(command: Command, examples: readonly string[]): Command {
  let program = command;
  while (program.parent !== null) program = program.parent;
  command.optionsGroup('Options:');
  for (const option of commonOptions()) command.addOption(option);
  return command
    .setOptionValue('isKubectl', program.name().startsWith('kubectl'))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${program.name()} ${example}`).join('\n')}`);
}

/** A tab is hard to type, so `\t` stands for one. */
export function separator(text: string): string {
  if (text === '') throw new InvalidArgumentError('Expected at least one character.');
  return text.replaceAll('\\t', '\t');
}
