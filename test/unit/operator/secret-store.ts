// The operator's handling of a Cluster's Secrets, on objects that are kept in memory.
import { KubeError } from '../../../kube/api.ts';
import { filesOf } from '../../../kube/secret.ts';
import { ensureSecrets } from '../../../operator/cluster/secrets/ensure.ts';

export class SecretStore {
  /** By `kind/name`. */
  readonly objects = new Map();
  owner = { name: 'events', namespace: 'shop', uid: 'first' };
  pods = [];
  claims = [];
  reports = () => [];
  writes = 0;
  deletionTimestamp: string | undefined;

  get cluster() {
    return { metadata: { ...this.owner, deletionTimestamp: this.deletionTimestamp } };
  }

  ensure() {
    return ensureSecrets(this.context, this.owner);
  }

  secret(name: string) {
    return this.objects.get(`Secret/${name}`);
  }

  files(name: string) {
    return filesOf(this.secret(name));
  }

  owners(name: string): string[] {
    return (this.secret(name).metadata.ownerReferences ?? []).map(({ kind, uid }) => `${kind} ${uid}`);
  }

  /** As a user would, in place if it exists. */
  edit(name: string, key: string, value: string | Buffer): void {
    const data = { [key]: Buffer.from(value).toString('base64') };
    this.put('Secret', { metadata: { name }, ...this.secret(name), data });
  }

  put(kind: string, object) {
    const metadata = { uid: `uid-${this.writes}`, ...object.metadata, resourceVersion: ++this.writes };
    this.objects.set(`${kind}/${metadata.name}`, { ...object, kind, metadata });
    return this.objects.get(`${kind}/${metadata.name}`);
  }

  /** Every object, and the Cluster, gets a new uid and loses its owners. */
  restore(): void {
    for (const { kind, metadata, ...rest } of [...this.objects.values()]) {
      this.put(kind, { ...rest, metadata: { name: metadata.name, labels: metadata.labels } });
    }
    this.owner = { ...this.owner, uid: 'restored' };
  }

  readonly context = {
    log: { info() {}, warn() {} },
    admins: { call: (_: object, use) => use({ survey: async () => ({ brokers: this.reports() }) }) },
    api: {
      get: async (kind: string, { name }) => (kind === 'Cluster' ? this.cluster : this.objects.get(`${kind}/${name}`)),
      create: async (kind: string, _: string, object) => kind === 'Event' || this.put(kind, object),
      replace: async (kind: string, object) => {
        const { resourceVersion } = this.objects.get(`${kind}/${object.metadata.name}`).metadata;
        if (resourceVersion !== object.metadata.resourceVersion) throw new KubeError(409, 'it has changed');
        return this.put(kind, object);
      },
    },
    caches: {
      managed: { ConfigMap: { get: ({ name }) => this.objects.get(`ConfigMap/${name}`) } },
      podsOf: () => this.pods,
      claimsOf: () => this.claims,
    },
  };
}
