import { stringify } from 'yaml';
import type { Condition } from '../../../crds/kind.ts';
import type { KubeObject, Stored } from '../../../kube/objects.ts';
import type { Finished } from '../../support/finished.ts';
import { readObject, readObjects, type Selectors } from './api.ts';
import { run, until } from './bed.ts';

type Reporting = KubeObject & { status?: { conditions?: Condition[] } };

/** kubectl, in one namespace. Objects are named as kubectl names them: `tmc/events`. */
export class Namespace {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  /** The API server refuses any Pod in it that breaks the restricted Pod Security Standard. */
  async create(): Promise<void> {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await this.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.name, labels } });
  }

  async delete(): Promise<void> {
    await this.kubectl('delete', 'namespace', this.name, '--wait=false', '--ignore-not-found');
  }

  /** What a reader of a failed run needs, since the Pods go with the namespace. */
  async printState(): Promise<void> {
    const tail = ['logs', '-l', 'app.kubernetes.io/name=tidemark', '--prefix', '--tail=60', '--ignore-errors'];
    for (const args of [['get', 'tidemark,pods,pvc', '-o', 'wide'], ['events'], tail]) {
      console.error(await this.kubectl(...args).catch(String));
    }
  }

  async kubectl(...args: string[]): Promise<string> {
    return (await run('kubectl', ['-n', this.name, ...args])).stdout;
  }

  async apply(resource: string | object): Promise<void> {
    const { status, stderr } = await this.tryApply(resource);
    if (status !== 0) throw new Error(stderr);
  }

  tryApply(resource: string | object): Promise<Finished> {
    const input = typeof resource === 'string' ? resource : stringify(resource);
    return run('kubectl', ['-n', this.name, 'apply', '-f', '-'], { input, mayFail: true });
  }

  /** Resolves with `evicted`, or with the API server's refusal. */
  async evict(pod: string, { dryRun = false } = {}): Promise<string> {
    const path = `/api/v1/namespaces/${this.name}/pods/${pod}/eviction${dryRun ? '?dryRun=All' : ''}`;
    const input = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod } });
    const { status, stderr } = await run('kubectl', ['create', '--raw', path, '-f', '-'], { input, mayFail: true });
    return status === 0 ? 'evicted' : stderr;
  }

  async patchSpec(object: string, spec: object): Promise<void> {
    await this.kubectl('patch', object, '--type=merge', '-p', JSON.stringify({ spec }));
  }

  get<Body = KubeObject>(object: string): Promise<Stored<Body>> {
    return readObject(this.name, object);
  }

  async list<Body = KubeObject>(kinds: string, selectors?: Selectors): Promise<Stored<Body>[]> {
    return (await Promise.all(kinds.split(',').map((kind) => readObjects<Body>(this.name, kind, selectors)))).flat();
  }

  async names(kinds: string, selectors?: Selectors): Promise<string[]> {
    return (await this.list(kinds, selectors)).map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort();
  }

  /** The messages of the operator's Events with this reason. */
  async events(reason: string): Promise<string[]> {
    const fieldSelector = `reason=${reason},source=tidemark-operator`;
    const events = await this.list<{ message: string }>('events', { fieldSelector });
    return events.map(({ message }) => message);
  }

  /** Waits until the condition describes the present spec and gives this reason. */
  condition(object: string, reason: string, type = 'Ready', message = /./, timeoutMs?: number): Promise<Condition> {
    return until(async () => {
      const { metadata, status } = await this.get<Reporting>(object);
      const found = status?.conditions?.find((condition) => condition.type === type);
      const isCurrent = found?.observedGeneration === metadata.generation;
      if (isCurrent && found?.reason === reason && message.test(found.message)) return found;
      throw new Error(`${object} should be ${reason} (${message}), but its status is ${JSON.stringify(status)}`);
    }, timeoutMs);
  }
}
