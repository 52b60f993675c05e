import { formatAddress } from '../../host/network.ts';
import { FIRST_FORMAT, refuseNewerFormat } from '../../protocol/formats.ts';
import { type Bodies, formatOf, type Kind, type LeaseBody, type LeaseHolder } from '../object-store.ts';

export const CLUSTER_LABEL = 'tidemark.dev/cluster';

const LEASE_FORMAT = 'tidemark.dev/format';
const INCARNATION = 'tidemark.dev/incarnation';
const PEER_ADDRESS = 'tidemark.dev/peer-address';
const PEER_TLS = 'tidemark.dev/peer-tls';
const OFFERED = 'tidemark.dev/offered';
const TAKEN_FROM = 'tidemark.dev/taken-from';

/** For people who read the Lease. Brokers go by their own timeouts. */
const LEASE_DURATION_SECONDS = 10;

export interface ObjectMeta {
  readonly name?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly labels?: Readonly<Record<string, string>>;
  /** One that is undefined is left out of the JSON, which removes it. */
  readonly annotations?: Readonly<Record<string, string | undefined>>;
  readonly managedFields?: unknown;
}

export interface KubernetesObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly leaseDurationSeconds?: number;
    readonly renewTime?: string;
    readonly leaseTransitions?: number;
  };
  readonly state?: object;
}

/** How one kind of body is kept in Kubernetes. */
export interface Resource<Body> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  encode(body: Body, metadata: ObjectMeta, clusterName: string): KubernetesObject;
  decode(object: KubernetesObject, clusterName: string): Body;
}

export const RESOURCES: { readonly [K in Kind]: Resource<Bodies[K]> } = {
  lease: {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    plural: 'leases',
    encode: encodeLease,
    decode: decodeLease,
  },
  state: {
    apiVersion: 'tidemark.dev/v1',
    kind: 'ClusterState',
    plural: 'clusterstates',
    encode: (state, metadata) => ({ metadata, state }),
    decode: (object) => object.state ?? {},
  },
};

function encodeLease(body: LeaseBody, metadata: ObjectMeta, clusterName: string): KubernetesObject {
  const { holder } = body;
  const annotations = {
    ...metadata.annotations,
    [LEASE_FORMAT]: String(formatOf(body)),
    [INCARNATION]: holder?.incarnation,
    [PEER_ADDRESS]: holder && formatAddress(holder.peerAddress),
    [PEER_TLS]: holder?.peerAddress.tls ? 'true' : undefined,
    [OFFERED]: body.offered ? 'true' : undefined,
    [TAKEN_FROM]: body.takenFrom,
  };
  const spec = {
    holderIdentity: holder && `${clusterName}-${holder.brokerId}`,
    leaseDurationSeconds: LEASE_DURATION_SECONDS,
    // A MicroTime must have six decimals.
    renewTime: new Date(body.renewedAtMs).toISOString().replace('Z', '000Z'),
    leaseTransitions: body.transitions,
  };
  return { metadata: { ...metadata, annotations }, spec };
}

function decodeLease(lease: KubernetesObject, clusterName: string): LeaseBody {
  const format = Number(lease.metadata.annotations?.[LEASE_FORMAT]) || FIRST_FORMAT;
  // Its holder might not be recognised, and the Lease taken for released.
  refuseNewerFormat(`Lease ${lease.metadata.name}`, format);
  const holder = holderOf(lease, clusterName);
  const takenFrom = lease.metadata.annotations?.[TAKEN_FROM];
  return {
    format,
    ...(holder && { holder }),
    renewedAtMs: Date.parse(lease.spec?.renewTime ?? '') || 0,
    transitions: lease.spec?.leaseTransitions ?? 0,
    offered: lease.metadata.annotations?.[OFFERED] === 'true',
    ...(takenFrom !== undefined && { takenFrom }),
  };
}

/** A Lease that was edited so that it names no broker counts as released. That is safe: it only decides who tries. */
function holderOf({ metadata, spec }: KubernetesObject, clusterName: string): LeaseHolder | undefined {
  const [, cluster, brokerId] = /^(.+)-(\d{1,10})$/.exec(spec?.holderIdentity ?? '') ?? [];
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(metadata.annotations?.[PEER_ADDRESS] ?? '') ?? [];
  const incarnation = metadata.annotations?.[INCARNATION];
  if (cluster !== clusterName || host === undefined || Number(port) > 65535 || !incarnation) return undefined;
  const tls = metadata.annotations?.[PEER_TLS] === 'true';
  return { brokerId: Number(brokerId), incarnation, peerAddress: { host, port: Number(port), ...(tls && { tls }) } };
}
