import { GenericContainer, type StartedTestContainer, Wait } from 'testcontainers';

/** Starts one broker on a random port, and resolves once it serves clients at `bootstrap`. */
export async function startTidemark(
  env: Record<string, string> = {},
): Promise<{ container: StartedTestContainer; bootstrap: string }> {
  const container = await new GenericContainer(process.env.TIDEMARK_IMAGE ?? 'tidemark')
    .withEnvironment({ ...env, TIDEMARK_ADVERTISE: 'later' })
    .withExposedPorts(9092)
    .withWaitStrategy(Wait.forLogMessage('waiting for tidemark-advertise'))
    .start();
  const bootstrap = `${container.getHost()}:${container.getMappedPort(9092)}`;
  const { exitCode, output } = await container.exec(['tidemark-advertise', bootstrap]);
  if (exitCode === 0) return { container, bootstrap };
  await container.stop();
  throw new Error(output);
}
