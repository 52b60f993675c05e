/** The first with the least score, compared part by part. */
export function least<Item>(items: readonly Item[], scoreOf: (item: Item) => readonly number[]): Item | undefined {
  let best: { item: Item; score: readonly number[] } | undefined;
  for (const item of items) {
    const score = scoreOf(item);
    const bestScore = best?.score;
    const difference = bestScore && score.map((part, index) => part - (bestScore[index] ?? 0)).find((by) => by !== 0);
    if (best === undefined || (difference ?? 0) < 0) best = { item, score };
  }
  return best?.item;
}
