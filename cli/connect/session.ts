import { setTimeout as sleep } from 'node:timers/promises';
import { AdminClient, AdminError } from '../../admin-api/client.ts';
import type { ClusterInfo, TopicInfo } from '../../admin-api/contract.ts';
import { nearestName } from '../../broker/settings/nearest-name.ts';
import { findTarget } from './find-target.ts';
import { trustedCertificates } from './security.ts';
import { type AdminEndpoint, type Place, type Target, type TargetOptions, Unreachable } from './target.ts';
import { within } from './within.ts';

const PROBE_TIMEOUT_MS = 5000;
/** Once any broker is ready, how long the controller may take to answer too. */
const CONTROLLER_GRACE_MS = 1000;
const REFUSALS: Readonly<Record<number, string>> = {
  401: 'The brokers refuse the admin token.',
  403: 'The admin port wants TLS: give --ca-file, and with --url an https address.',
};

export interface Probe {
  readonly name: string;
  readonly cluster?: ClusterInfo;
  readonly failure?: string;
}

/** A command's connection to one broker's admin API: the controller's if it can, so that it reads the latest writes. */
export class Session {
  readonly target: Target;
  /** What each broker said when one was last chosen. It grows as late answers come. */
  probes: Probe[] = [];
  /** By the name of its endpoint, whether it answers or not. */
  readonly adminsByName = new Map<string, AdminClient>();
  readonly #ca: string | undefined;
  readonly #clients = new Map<string, AdminClient>();
  #token: string | undefined;
  #admin: AdminClient | undefined;

  constructor(target: Target, options: TargetOptions) {
    this.target = target;
    this.#ca = trustedCertificates(options);
  }

  static async open(options: TargetOptions): Promise<Session> {
    const session = new Session(await findTarget(options), options);
    await session.connect();
    return session;
  }

  get place(): Place {
    return this.target.place;
  }

  get isConnected(): boolean {
    return this.#admin !== undefined;
  }

  get admin(): AdminClient {
    if (this.#admin === undefined) throw new Error('No broker has been chosen.');
    return this.#admin;
  }

  /** One for each broker, whether it answers or not. The chosen one is first. */
  get admins(): AdminClient[] {
    return [...new Set([this.admin, ...this.#clients.values()])];
  }

  /** Asks all brokers at once, so that a dead or frozen one costs little. */
  async connect(): Promise<void> {
    const [endpoints, token] = await Promise.all([this.target.adminEndpoints(), this.target.token()]);
    // It may have been rotated since, under a command that watches.
    if (token !== this.#token) {
      for (const client of this.#clients.values()) client.close();
      this.#clients.clear();
      this.#token = token;
    }
    const probes: (Probe & { admin: AdminClient; refusal?: string })[] = [];
    await new Promise<unknown>((enough) => {
      const asked = endpoints.map(async (endpoint) => {
        const { url, tls, openTunnel } = endpoint;
        const admin =
          this.#clients.get(url) ?? new AdminClient({ url, token, openTunnel, ...tls, ca: this.#caFor(tls) });
        this.#clients.set(url, admin);
        this.adminsByName.set(endpoint.name, admin);
        const probe = await probeOf(endpoint, admin);
        probes.push({ ...probe, admin });
        if (!probe.cluster?.servedBy.ready) return;
        void sleep(probe.cluster.controllerId === probe.cluster.servedBy.id ? 0 : CONTROLLER_GRACE_MS).then(enough);
      });
      void Promise.all(asked).then(enough);
    });
    this.probes = probes;
    const [best] = probes.flatMap(({ admin, cluster }) => (cluster ? [{ admin, cluster }] : [])).sort(mostCurrentFirst);
    if (best !== undefined) {
      this.#admin = best.admin;
      return;
    }
    const refusal = probes.find((probe) => probe.refusal !== undefined)?.refusal;
    if (refusal !== undefined) throw new Error(refusal);
    const hint = this.place.kind === 'local' ? ` Is "tidemark dev${this.place.flags}" running?` : '';
    const causes = probes.map(({ name, failure }) => `${name}: ${failure}`).sort();
    throw new Unreachable('brokers', `No broker answers.${hint}`, causes.length > 0 ? causes : ['There are no Pods.']);
  }

  /** On Kubernetes, --ca-file is for the client listeners: the admin port's certificate is always the operator's. */
  #caFor(tls: AdminEndpoint['tls']): string | undefined {
    return this.place.kind === 'kubernetes' ? tls?.ca : (this.#ca ?? tls?.ca);
  }

  /** For what is safe to repeat: if the broker fails, it asks another. */
  async read<Value>(ask: (admin: AdminClient) => Promise<Value>): Promise<Value> {
    try {
      return await ask(this.admin);
    } catch (error) {
      if (!(error instanceof AdminError && (error.retriable || error.status === 401))) throw error;
      await this.connect();
      return ask(this.admin);
    }
  }

  async topic(name: string): Promise<TopicInfo> {
    const topic = await this.read((admin) => admin.topic(name));
    if (topic !== undefined) return topic;
    const known = (await this.admin.topics()).map((each) => each.name);
    const hint = known.length === 0 ? '' : ` The nearest is "${nearestName(name, known)}".`;
    throw new Error(`There is no topic "${name}".${hint}`);
  }
}

async function probeOf(endpoint: AdminEndpoint, admin: AdminClient): Promise<Probe & { refusal?: string }> {
  const { name } = endpoint;
  try {
    return { name, cluster: await within(PROBE_TIMEOUT_MS, admin.cluster()) };
  } catch (error) {
    const { message, status } = error as AdminError;
    return { name, failure: endpoint.failure ?? message.replace(/^GET \S+: /, ''), refusal: REFUSALS[status ?? 0] };
  }
}

function mostCurrentFirst({ cluster: a }: { cluster: ClusterInfo }, { cluster: b }: { cluster: ClusterInfo }): number {
  const standing = ({ servedBy }: ClusterInfo): number => Number(servedBy.registered) + Number(servedBy.ready);
  const leads = ({ servedBy, controllerId }: ClusterInfo): number => Number(servedBy.id === controllerId);
  return (
    standing(b) - standing(a) ||
    b.controllerEpoch - a.controllerEpoch ||
    leads(b) - leads(a) ||
    b.metadataVersion - a.metadataVersion
  );
}
