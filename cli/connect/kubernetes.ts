import { CustomObjectsApi, KubeConfig, type V1ConfigMap, type V1Pod, type V1Secret } from '@kubernetes/client-node';
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import { CLUSTER_KIND, type ClusterSpec, type ClusterStatus } from '../../crds/cluster.ts';
import { GROUP, VERSION } from '../../crds/kind.ts';
import { CLIENT_LISTENER, listenerNamed, speaksTls } from '../../crds/listeners.ts';
import { type Topic, topicNameOf } from '../../crds/topic.ts';
import type { User } from '../../crds/user.ts';
import { readAdminToken, readTrust, servesTls } from '../../kube/admin-access.ts';
import { KubeApi, KubeError } from '../../kube/api.ts';
import { BrokerMap } from '../../kube/broker-map.ts';
import { awaitedInitContainer, brokerStatusOf } from '../../kube/containers.ts';
import { brokerIdOf, names, SECRETS, selectorLabels, selectorText } from '../../kube/names.ts';
import type { Kind, ObjectName, Stored } from '../../kube/objects.ts';
import { type Forward, forwardPort } from '../../kube/port-forward.ts';
import { type Files, filesOf } from '../../kube/secret.ts';
import { recordedAddress } from '../../kube/start-broker.ts';
import { listenersOfPod, type ServedListener, variablesOf } from '../../kube/start-plan.ts';
import { flagsOf } from '../terminal/suggest.ts';
import { listed } from '../terminal/text.ts';
import {
  type AdminEndpoint,
  type KafkaRoute,
  type KubernetesResources,
  NoCluster,
  type Place,
  type RecordAccess,
  type RouteOptions,
  type Target,
  type TargetOptions,
  type Troubles,
  Unreachable,
} from './target.ts';
import { usersAllowed } from './user-resources.ts';
import { within } from './within.ts';

/** A command does not try again, and this includes the run of a kubeconfig's credential plugin. */
const API_TIMEOUT_MS = 20_000;

type ClusterObject = Stored<{ spec: ClusterSpec; status?: ClusterStatus }>;

/** A Cluster resource, whose Pods are reached through the API server. */
export class KubernetesCluster implements Target, KubernetesResources {
  readonly place: Place & { readonly kind: 'kubernetes' };
  readonly kubernetes = this;
  readonly api: KubeApi;
  readonly name: ObjectName;
  readonly #forwards = new Map<string, Promise<Forward>>();
  readonly #found: Stored;
  #map: BrokerMap;

  private constructor(api: KubeApi, cluster: Stored, options: TargetOptions) {
    const name = { namespace: cluster.metadata.namespace, name: cluster.metadata.name };
    this.#found = cluster;
    this.#map = BrokerMap.of(cluster);
    const scope = scopeOf(name.namespace, options);
    this.api = api;
    this.name = name;
    this.place = {
      kind: 'kubernetes',
      title: `Cluster ${name.name} in namespace ${name.namespace}`,
      flags: flagsOf({ '--cluster': name.name, '--ca-file': options.caFile }) + scope,
      cluster: name.name,
      kubectl: `kubectl${scope}`,
      podOf: (id) => this.#map.pod(id),
      placeOf: (id) => this.#map.place(id),
    };
  }

  static async find(options: TargetOptions): Promise<KubernetesCluster> {
    const api = new KubeApi(loadConfig(options), API_TIMEOUT_MS);
    const namespace =
      options.namespace ?? api.config.getContextObject(api.config.getCurrentContext())?.namespace ?? 'default';
    const clusters = await list<Stored>(api, 'Cluster', namespace);
    const known = clusters.map(({ metadata }) => metadata.name);
    const name = options.cluster ?? (known.length === 1 ? known[0] : undefined);
    const cluster = clusters.find(({ metadata }) => metadata.name === name);
    if (cluster !== undefined) return new KubernetesCluster(api, cluster, options);
    if (known.length === 0) throw new NoCluster(api, namespace, `kubectl${scopeOf(namespace, options)}`);
    const problem = name === undefined ? 'several Clusters' : `no Cluster ${name}`;
    throw new Error(`Namespace ${namespace} has ${problem}. Name one with --cluster: it has ${listed(known, 20)}.`);
  }

  async token(): Promise<string> {
    const token = await answerOf(this.api, readAdminToken(this.api, this.name));
    if (!token) throw new Error(`The Secret ${SECRETS.admin.name(this.name.name)} is missing. Does the operator run?`);
    return token;
  }

  async adminEndpoints(): Promise<AdminEndpoint[]> {
    const pods = [...(await this.pods())];
    const ca = pods.some(([, pod]) => servesTls(pod)) ? await this.#trust() : undefined;
    const endpoints = pods.map(async ([id, pod]): Promise<AdminEndpoint> => {
      const forward = await this.#forward(id, DEFAULT_PORTS.ADMIN);
      return {
        name: `broker ${id}`,
        url: `${servesTls(pod) ? 'https' : 'http'}://${forward.host}:${forward.port}`,
        tls: { ca, servername: this.#hostOf(id) },
        openTunnel: async () => ({ url: forward.url }),
        get failure(): string | undefined {
          return podTrouble(pod) ?? forward.failure;
        },
      };
    });
    return Promise.all(endpoints);
  }

  async kafkaRoute(options: RouteOptions): Promise<KafkaRoute> {
    const [pods, user] = await Promise.all([this.pods(), options.user && this.#user(options.user)]);
    const listener = await this.#listener(pods, options.listener ?? (user ? user.spec.listener : CLIENT_LISTENER));
    const { name, port, authentication, secretName } = listener;
    if (options.user !== undefined && authentication === 'None') {
      throw new Error(`The ${name} listener of ${this.place.title} takes no logins. Leave out --user.`);
    }
    const stored = user ? await this.#secretOf(user) : undefined;
    const trust = async (): Promise<string | undefined> => {
      if (user && user.spec.listener.toLowerCase() === name) return stored?.['ca.crt'];
      if (secretName === undefined) return this.#trust();
      // Few may read it, and a public issuer needs none.
      return (await this.#files(secretName).catch(() => undefined))?.['ca.crt'];
    };
    const hostOf = await this.#certifiedHosts(listener);
    return {
      bootstrap: [...pods].map(([nodeId, pod]) => ({ nodeId, host: hostOf(pod), port })),
      dial: ({ nodeId = 0 }) => this.#forward(nodeId, port),
      security: { authentication, trust: speaksTls(listener) ? trust : undefined, stored },
    };
  }

  async usersWhoMay(access: RecordAccess, listener = CLIENT_LISTENER): Promise<string[]> {
    const { authentication } = await this.#listener(await this.pods(), listener);
    return authentication === 'None' ? [] : usersAllowed(await this.#users(), access);
  }

  /** By broker id. */
  async pods(): Promise<Map<number, V1Pod>> {
    const { name, namespace } = this.name;
    const pods = await list<V1Pod>(this.api, 'Pod', namespace, selectorText(selectorLabels(name)));
    this.#map = BrokerMap.of(this.#found, { pods });
    return new Map(pods.filter((pod) => this.#map.placeOf(pod)).map((pod) => [brokerIdOf(pod), pod]));
  }

  async troubles(): Promise<Troubles> {
    const [{ spec, status }, pods] = await Promise.all([this.#resource(), this.pods()]);
    const ready = status?.conditions?.find(({ type }) => type === 'Ready');
    return {
      spec,
      listeners: status?.listeners,
      notReady: ready?.status === 'False' ? `${ready.reason}: ${ready.message}` : undefined,
      pods: Object.fromEntries([...pods].map(([id, pod]) => [id, podTrouble(pod)])),
    };
  }

  async topicResources(): Promise<Map<string, string>> {
    const topics = await list<Topic>(this.api, 'Topic', this.name.namespace);
    const own = topics.filter(({ spec }) => spec.cluster === this.name.name);
    return new Map(own.map((topic) => [topicNameOf(topic), topic.metadata.name]));
  }

  async changeDemoted(change: (demoted: readonly number[]) => number[]): Promise<void> {
    const { metadata, spec } = await this.#resource();
    const body = [
      { op: 'test', path: '/metadata/generation', value: metadata.generation },
      { op: 'add', path: '/spec/demotedBrokers', value: change(spec.demotedBrokers ?? []) },
    ];
    const request = { group: GROUP, version: VERSION, plural: CLUSTER_KIND.plural, ...this.name, body };
    const patched = this.api.config
      .makeApiClient(CustomObjectsApi)
      .patchNamespacedCustomObject({ ...request, fieldManager: 'tidemark', fieldValidation: 'Strict' })
      .catch((error: { code?: unknown; body?: string }) => {
        if (typeof error.code !== 'number') throw error;
        throw new KubeError(error.code, /"message":"((?:[^"\\]|\\.)*)"/.exec(error.body ?? '')?.[1] ?? `${error.code}`);
      });
    await answerOf(this.api, patched);
  }

  async #listener(pods: Map<number, V1Pod>, name: string): Promise<ServedListener> {
    if (pods.size === 0) throw new Error(`${this.place.title} has no Pods.`);
    const { spec } = await this.#resource();
    const served = [...pods.values()].flatMap((pod) => listenersOfPod(pod, spec));
    const listener = listenerNamed(served, name);
    if (listener !== undefined) return listener;
    const known = listed([...new Set(served.map((each) => each.name))], 20);
    throw new Error(
      `The brokers have no listener ${name.toLowerCase()}. Name one with --listener: they have ${known}.`,
    );
  }

  /** The name to check in each Pod's certificate. A supplied one need have no other than the one that is advertised. */
  async #certifiedHosts({ name, secretName }: ServedListener): Promise<(pod: V1Pod) => string> {
    const addresses = { ...this.name, name: names.addresses(this.name.name) };
    const isRecorded = secretName !== undefined && name !== CLIENT_LISTENER;
    const stored = isRecorded ? await answerOf(this.api, this.api.get<V1ConfigMap>('ConfigMap', addresses)) : undefined;
    return (pod) =>
      recordedAddress((key) => stored?.data?.[key], name, pod.metadata?.name ?? '', pod.spec?.nodeName ?? '')?.host ??
      `${pod.metadata?.name}.${variablesOf(pod).BROKER_DOMAIN}`;
  }

  async #users(): Promise<Stored<User>[]> {
    return (await list<User>(this.api, 'User', this.name.namespace)).filter(
      ({ spec }) => spec.cluster === this.name.name,
    );
  }

  /** With a certificate, the brokers and so `tidemark users` know it as CN=name. */
  async #user(username: string): Promise<Stored<User>> {
    const name = username.replace(/^CN=/, '');
    const user = await answerOf(this.api, this.api.get<User>('User', { ...this.name, name }));
    if (user?.spec.cluster === this.name.name) return user;
    const known = (await this.#users().catch(() => [])).map(({ metadata }) => metadata.name);
    const others = known.length === 0 ? '' : ` It has ${listed(known, 20)}.`;
    throw new Error(
      `${this.place.title} has no User "${name}".${others}\n  A user without a resource needs --password-file or TIDEMARK_PASSWORD.`,
    );
  }

  async #secretOf({ metadata, spec }: Stored<User>): Promise<Files> {
    const name = spec.secretName ?? metadata.name;
    const files = await this.#files(name);
    if ((files?.password ?? files?.['tls.key']) !== undefined) return files as Files;
    throw new Error(
      `The Secret ${name} has no credentials yet. See why: ${this.place.kubectl} describe tmu/${metadata.name}`,
    );
  }

  async #files(name: string): Promise<Files | undefined> {
    const secret = await answerOf(this.api, this.api.get<V1Secret>('Secret', { ...this.name, name }));
    return secret && filesOf(secret);
  }

  async #trust(): Promise<string> {
    const ca = await answerOf(this.api, readTrust(this.api, this.name));
    if (!ca) throw new Error(`The ConfigMap ${names.trust(this.name.name)} is missing. Does the operator run?`);
    return ca;
  }

  async #resource(): Promise<ClusterObject> {
    const resource = await answerOf(this.api, this.api.get<ClusterObject>('Cluster', this.name));
    if (resource === undefined) throw new Error(`${this.place.title} was deleted.`);
    return resource;
  }

  /** The name that a broker's certificate must have. It is never dialled. */
  #hostOf(brokerId: number): string {
    const { name, namespace } = this.name;
    return `${this.#map.pod(brokerId)}.${names.headlessService(name)}.${namespace}.svc`;
  }

  #forward(brokerId: number, port: number): Promise<Forward> {
    const pod = { namespace: this.name.namespace, name: this.#map.pod(brokerId) };
    const key = `${pod.name}:${port}`;
    const forward = this.#forwards.get(key) ?? forwardPort(this.api.config, pod, port);
    this.#forwards.set(key, forward);
    return forward;
  }
}

function scopeOf(namespace: string, { context, kubeconfig }: TargetOptions): string {
  return flagsOf({ '-n': namespace, '--context': context, '--kubeconfig': kubeconfig });
}

function loadConfig({ kubeconfig, context }: TargetOptions): KubeConfig {
  const config = new KubeConfig();
  try {
    if (kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(kubeconfig);
  } catch (error) {
    // The later lines of a syntax error quote the file, which holds credentials.
    throw new Error(`Cannot read the kubeconfig: ${(error as Error).message.split('\n')[0]}`);
  }
  if (context !== undefined) config.setCurrentContext(context);
  // With nothing to load, the client makes up a context for localhost:8080.
  if (config.getCurrentContext() !== 'loaded-context' && config.getCurrentCluster() !== null) return config;
  if (context !== undefined) throw new Error(`The kubeconfig has no context ${context}.`);
  throw new Error('Found no kubeconfig with a current context. Set KUBECONFIG, or give --kubeconfig or --context.');
}

async function list<Body>(api: KubeApi, kind: Kind, namespace: string, selector?: string): Promise<Stored<Body>[]> {
  return (await answerOf(api, api.list<Body>(kind, namespace, selector))).items;
}

async function answerOf<Answer>(api: KubeApi, call: Promise<Answer>): Promise<Answer> {
  try {
    return await within(API_TIMEOUT_MS, call);
  } catch (error) {
    if (error instanceof KubeError && error.status === 404) {
      throw new Error("This Kubernetes cluster does not know Tidemark's resources. Is the chart installed?");
    }
    if (error instanceof KubeError && error.status < 500) throw new Error(`Kubernetes refused: ${error.message}`);
    const { message, cause } = error as Error & { cause?: Error };
    const where = api.config.getCurrentCluster()?.server;
    const summary = 'The Kubernetes API server is unreachable.';
    throw new Unreachable('apiServer', summary, [`${where}: ${cause?.message || message}`]);
  }
}

function podTrouble(pod: V1Pod): string | undefined {
  const { metadata, status } = pod;
  const unscheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled !== undefined) return `its Pod cannot be scheduled: ${unscheduled.message}`;
  if (metadata?.deletionTimestamp !== undefined) return 'its Pod is being deleted';
  const awaited = awaitedInitContainer(pod);
  if (awaited !== undefined) return `its Pod waits for the ${awaited}`;
  const { state, lastState } = brokerStatusOf(pod) ?? {};
  if (state?.running !== undefined) return undefined;
  const ended = state?.terminated ?? lastState?.terminated;
  const lastRun = ended === undefined ? '' : `, and its last run ended with ${ended.reason} (code ${ended.exitCode})`;
  return `its Pod is in the state ${state?.waiting?.reason ?? status?.phase}${lastRun}`;
}
