/** The candidate that takes the fewest single-character edits to reach. */
export function nearestName(name: string, candidates: readonly string[]): string {
  // The cut bounds the work that a very long name can cause.
  const wanted = name.slice(0, 80).toLowerCase();
  let nearest = { name: '', distance: Number.POSITIVE_INFINITY };
  for (const candidate of candidates) {
    const distance = editDistance(wanted, candidate);
    if (distance < nearest.distance) nearest = { name: candidate, distance };
  }
  return nearest.name;
}

function editDistance(from: string, to: string): number {
  const row = Array.from({ length: to.length + 1 }, (_, column) => column);
  let distance = to.length;
  for (let line = 0; line < from.length; line++) {
    let diagonal = line;
    distance = line + 1;
    for (let column = 1; column <= to.length; column++) {
      const above = row[column] ?? 0;
      distance = Math.min(above + 1, distance + 1, diagonal + (from[line] === to[column - 1] ? 0 : 1));
      row[column] = distance;
      diagonal = above;
    }
  }
  return distance;
}
