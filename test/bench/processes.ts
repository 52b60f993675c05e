// What Linux knows of a process.
import { readdirSync, readFileSync } from 'node:fs';

function field(pid: number, file: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.[1]);
}

/** Of the threads that it has now, to the nanosecond. */
export function cpuSeconds(pid: number): number {
  const nanoseconds = readdirSync(`/proc/${pid}/task`).map((thread) => {
    try {
      return Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
    } catch {
      return 0;
    }
  });
  return nanoseconds.reduce((sum, each) => sum + each) / 1e9;
}

export function residentMegabytes(pid: number, when: 'now' | 'peak' = 'now'): number {
  return (field(pid, 'status', when === 'now' ? 'VmRSS' : 'VmHWM') * 1024) / 1e6;
}

/** From files and sockets, whether the page cache had them or not. */
export function readMegabytes(pid: number): number {
  return field(pid, 'io', 'rchar') / 1e6;
}

export function openFiles(pid: number): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}
