// Apache Kafka's own server, clients and tools, installed from Maven Central on first use.
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Finished, finished } from './finished.ts';

export const KAFKA_VERSION = '4.4.0';

const CACHE = join(import.meta.dirname, '../../.cache');

/** A short-lived JVM starts sooner with these. */
export const QUICK_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx512m'];

const ARTIFACTS = [
  ['org.apache.kafka', 'kafka_2.13', KAFKA_VERSION],
  ['org.apache.kafka', 'kafka-tools', KAFKA_VERSION],
  ['org.apache.kafka', 'kafka-clients', KAFKA_VERSION],
  // Logs go to standard error.
  ['org.slf4j', 'slf4j-simple', '1.7.36'],
];

const pom = (artifacts: readonly string[][]) => `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tidemark</groupId><artifactId>kafka</artifactId><version>0</version><packaging>pom</packaging>
  <dependencies>${artifacts
    .map(
      ([group, name, version]) =>
        `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`,
    )
    .join('')}</dependencies>
</project>`;

/** Fills `folder` by `build` unless it exists. It appears whole or not at all, so callers may race. */
function cachedFolder(folder: string, build: (unfinished: string) => void): string {
  if (existsSync(folder)) return folder;
  mkdirSync(CACHE, { recursive: true });
  const unfinished = mkdtempSync(`${folder}.`);
  try {
    build(unfinished);
    if (!existsSync(folder)) renameSync(unfinished, folder);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
  return folder;
}

function libraries(name = `kafka-${KAFKA_VERSION}`, artifacts = ARTIFACTS): string {
  const home = cachedFolder(join(CACHE, name), (folder) => {
    writeFileSync(join(folder, 'pom.xml'), pom(artifacts));
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    try {
      execFileSync('mvn', ['-B', '-q', goal, '-DoutputDirectory=libs'], { cwd: folder, stdio: ['ignore', 2, 2] });
    } catch (cause) {
      throw new Error(`Cannot install ${name}. It needs Maven and Java 17 or later.`, { cause });
    }
  });
  return join(home, 'libs');
}

function kafkaClassPath(): string {
  return join(libraries(), '*');
}

/** The class path of another release's Java client, to be used apart from Kafka's own. */
export function oldClientClassPath(version: string): string {
  return artifactClassPath('kafka-clients', version);
}

/** The class path of one of Kafka's artifacts, with all that it needs. */
export function artifactClassPath(name: string, version = KAFKA_VERSION): string {
  return join(libraries(`${name}-${version}`, [['org.apache.kafka', name, version]]), '*');
}

export function kafkaClientsJar(): string {
  return join(libraries(), `kafka-clients-${KAFKA_VERSION}.jar`);
}

/** Compiles a folder of Java files against Kafka's jars, and gives the class path of the result. */
export function compiledJava(sourceFolder: string, classPath = kafkaClassPath()): string {
  const sources = readdirSync(sourceFolder).map((name) => join(sourceFolder, name));
  const hash = createHash('sha256').update(KAFKA_VERSION);
  for (const source of sources) hash.update(readFileSync(source));
  return cachedFolder(join(CACHE, `classes-${hash.digest('hex').slice(0, 16)}`), (folder) => {
    execFileSync('javac', ['-proc:none', '-cp', classPath, '-d', folder, ...sources], {
      stdio: ['ignore', 2, 2],
    });
  });
}

export interface JavaOptions {
  readonly jvmFlags?: readonly string[];
  /** Added to Kafka's. */
  readonly classPath?: string;
}

export function spawnJava(
  mainClass: string,
  args: readonly string[],
  { jvmFlags = QUICK_JVM, classPath }: JavaOptions = {},
): ChildProcessWithoutNullStreams {
  const path = [kafkaClassPath(), ...(classPath ? [classPath] : [])].join(delimiter);
  return spawn('java', ['-Dorg.slf4j.simpleLogger.defaultLogLevel=warn', ...jvmFlags, '-cp', path, mainClass, ...args]);
}

/** Runs a main class such as `org.apache.kafka.tools.TopicCommand`. Rejects unless it exits with 0 or `mayFail`. */
export function runKafkaTool(
  mainClass: string,
  args: readonly string[],
  options: JavaOptions & { input?: string | Buffer; timeoutMs?: number; mayFail?: boolean } = {},
): Promise<Finished> {
  return finished(spawnJava(mainClass, args, options), options);
}
