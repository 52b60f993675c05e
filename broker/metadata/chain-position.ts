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

export function compareAge(a: Pick<ChainPosition, 'rebuilds' | 'version'>, b: typeof a): number {
  return a.rebuilds - b.rebuilds || a.version - b.version;
}

/**
 * Whether the image has the copy in its past, or supersedes it by a rebuild.
 * One controller writes each epoch as a single line, so it is enough to know where epochs start.
 */
export function covers(image: ClusterImage, copy: ChainPosition): boolean {
  if (copy.epochStart === null) return true;
  if (copy.rebuilds !== image.rebuilds) return copy.rebuilds < image.rebuilds;
  if (copy.version > image.version) return false;
  const { controllerEpoch, hash } = copy.epochStart;
  const index = image.epochStarts.findIndex((start) => start.hash === hash);
  if (index < 0) return image.epochStarts.every((start) => start.controllerEpoch > controllerEpoch);
  const next = image.epochStarts[index + 1];
  return next === undefined || copy.version < next.version;
}
