// Apache Kafka's own server, clients and tools, installed from Maven Central on first use.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildStep, CACHE, cachedFolder, digestOf } from './cached-folder.ts';
import { type Finished, finished } from './finished.ts';

export const KAFKA_VERSION = '4.4.0';

export const SMALL_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx512m'];

/** The folder in which test/clients/class-archive.ts leaves Kafka's classes, parsed and verified. */
export const CLASS_ARCHIVE = `class-archive-${KAFKA_VERSION}`;

/** A short-lived JVM starts sooner with these. It passes over an archive that another Java has made. */
export function quickJvm(): string[] {
  const archive = join(CACHE, CLASS_ARCHIVE, 'classes.jsa');
  const unverified = ['-XX:+UnlockDiagnosticVMOptions', '-XX:-BytecodeVerificationRemote'];
  return [
    ...SMALL_JVM,
    ...unverified,
    ...(existsSync(archive) ? [`-XX:SharedArchiveFile=${archive}`, '-Xlog:cds=off'] : []),
  ];
}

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

function libraries(name = `kafka-${KAFKA_VERSION}`, artifacts = ARTIFACTS): string {
  const home = cachedFolder(name, (folder) => {
    writeFileSync(join(folder, 'pom.xml'), pom(artifacts));
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    try {
      buildStep(
        folder,
        'env',
        `MAVEN_OPTS=${process.env.MAVEN_OPTS ?? ''} ${SMALL_JVM.join(' ')}`,
        'mvn',
        '-B',
        '-q',
        goal,
        '-DoutputDirectory=libs',
      );
    } catch (cause) {
      throw new Error(`Cannot install ${name}. It needs Maven and Java 17 or later.`, { cause });
    }
  });
  return join(home, 'libs');
}

export function kafkaClassPath(): string {
  return join(libraries(), '*');
}

/** The class path of another release's Java client, to be used apart from Kafka's own. */
export function oldClientClassPath(version: string): string {
  return artifactClassPath('kafka-clients', version);
}

/** The class path of MirrorMaker and its connectors. */
export function mirrorClassPath(): string {
  return artifactClassPath('connect-mirror', '4.3.2');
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
  const flags = [...SMALL_JVM.map((flag) => `-J${flag}`), '-proc:none', '-cp', classPath];
  return cachedFolder(`classes-${KAFKA_VERSION}-${digestOf(sources)}`, (folder) =>
    buildStep(folder, 'javac', ...flags, '-d', '.', ...sources),
  );
}

export interface JavaOptions {
  readonly jvmFlags?: readonly string[];
  /** Added to Kafka's. */
  readonly classPath?: string;
}

export function spawnJava(
  mainClass: string,
  args: readonly string[],
  { jvmFlags = quickJvm(), classPath }: JavaOptions = {},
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
