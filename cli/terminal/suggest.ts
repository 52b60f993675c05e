// Commands that are shown to be pasted into a shell.

export function tidemark({ flags }: { flags: string }, words: string): string {
  return `tidemark ${words}${flags}`;
}

export function patch({ kubectl }: { kubectl: string }, object: string, spec: object): string {
  return `${kubectl} patch ${object} --type merge -p '${JSON.stringify({ spec })}'`;
}

export function shellWord(text: string): string {
  return /^[\w./:,=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The flags that have a value, each after a space. */
export function flagsOf(values: Readonly<Record<string, string | undefined>>): string {
  return Object.entries(values)
    .map(([flag, value]) => (value === undefined ? '' : ` ${flag} ${shellWord(value)}`))
    .join('');
}
