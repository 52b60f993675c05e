import type { Disk } from '../../broker/host/disk.ts';
import type { Scheduler } from '../world/scheduler.ts';

/** Lets a test delay, stall or fail the reads off the loop of some files. Call it before they are opened. */
export function slowReadsOf(disk: Disk, scheduler: Scheduler, pathPrefix: string) {
  const stalled: (() => void)[] = [];
  const control = {
    /** Infinity stalls them until `resume`. */
    delayMs: 0,
    fails: false,
    /** How many were begun. */
    reads: 0,
    resume() {
      control.delayMs = 0;
      for (const goOn of stalled.splice(0)) goOn();
    },
  };
  const open = disk.open.bind(disk);
  disk.open = (path) => {
    const file = open(path);
    if (!path.startsWith(pathPrefix)) return file;
    const readCold = async (target: Buffer, position: number) => {
      control.reads++;
      const count = await file.readCold(target, position);
      await new Promise<void>((goOn) =>
        control.delayMs === Infinity ? stalled.push(goOn) : scheduler.after(control.delayMs, goOn),
      );
      if (control.fails) throw Object.assign(new Error(`EIO: ${path}`), { code: 'EIO' });
      return count;
    };
    return { ...file, readCold };
  };
  return control;
}
