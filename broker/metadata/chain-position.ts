import type { ClusterImage, EpochStart } from './image.ts';

/** Where a copy of the metadata stands in the chain of commits. */
export interface ChainPosition {
  readonly rebuilds: number;
  readonly version: number;
  readonly hash: string;
  /** Null for an empty copy. */
  readonly epochStart: EpochStart | null;
}

export function positionOf(image: ClusterImage): ChainPosition {
  const { rebuilds, version, hash } = image;
  return { rebuilds, version, hash, epochStart: image.epochStarts.at(-1) ?? null };
}

/** Positive if `a` is the newer. A rebuild is newer than all that came before it, whatever their versions. */
export function compareAge(a: Pick<ChainPosition, 'rebuilds' | 'version'>, b: typeof a): number {
  return a.rebuilds - b.rebuilds || a.version - b.version;
}

/**
 * Whether the copy holds no commit that the image lacks, or the image supersedes it by a rebuild.
 * One controller makes all the commits of an epoch, one after the other. So the copy is on the image's chain if its last
 * epoch began with the same commit, and it has gone no further in that epoch than the image did.
 */
export function covers(image: ClusterImage, copy: ChainPosition): boolean {
  if (copy.epochStart === null) return true;
  if (copy.rebuilds !== image.rebuilds) return copy.rebuilds < image.rebuilds;
  if (copy.version > image.version) return false;
  const { controllerEpoch, hash } = copy.epochStart;
  const index = image.epochStarts.findIndex((start) => start.hash === hash);
  // The image remembers only its latest epochs. A copy from before all of them is taken to be merely old.
  if (index < 0) return image.epochStarts.every((start) => start.controllerEpoch > controllerEpoch);
  const next = image.epochStarts[index + 1];
  return next === undefined || copy.version < next.version;
}
