/** Call it before starting anything. Later signals are ignored, since a terminal and npm each send their own. */
export function whenAskedToStop(): Promise<void> {
  return new Promise((resolve) => {
    // A supervised broker also stops when its supervisor is gone.
    for (const event of ['SIGTERM', 'SIGINT', 'SIGHUP', 'disconnect']) process.on(event, () => resolve());
  });
}
