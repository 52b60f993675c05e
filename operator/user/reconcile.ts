import type { V1ObjectMeta, V1Secret } from '@kubernetes/client-node';
import { AdminError } from '../../admin-api/client.ts';
import { missingClusterProblem } from '../../apply/missing-cluster.ts';
import { whyNoLogin } from '../../apply/no-login.ts';
import { slipsOf } from '../../apply/slips.ts';
import { declareUser } from '../../apply/user.ts';
import { API_VERSION, CLUSTER_LABEL } from '../../crds/kind.ts';
import { bootstrapOf, hasLogin, listenerNamed, listenersOf, speaksTls } from '../../crds/listeners.ts';
import { check, describeProblems } from '../../crds/problems.ts';
import { type UserStatus, userSchema } from '../../crds/user.ts';
import { isRejection } from '../../kube/api.ts';
import { isSecretOf, MANAGED_BY_LABEL, MANAGER, names } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import { filesOf, writeSecret } from '../../kube/secret.ts';
import { listenersOfPod } from '../../kube/start-plan.ts';
import type { ClusterObject, UserObject } from '../caches.ts';
import { authorityIn } from '../certificates/authority.ts';
import { DAY_MS } from '../certificates/key-pair.ts';
import { readFiles } from '../cluster/certificates.ts';
import { isReady } from '../cluster/pod-state.ts';
import type { Context } from '../context.ts';
import { adoptSecret, ownershipOf } from '../ownership/adoption.ts';
import { cachedKeeper } from '../ownership/keeper.ts';
import { keptBy } from '../ownership/kept.ts';
import { awaitingRestore, isProvisioned, isRecent, markProvisioned } from '../ownership/restore.ts';
import { setFinalizer } from '../runtime/finalizer.ts';
import { met, notReady, PAUSED, underway, type Verdict, writeStatus } from '../runtime/status.ts';
import { warningOf } from '../runtime/warning.ts';
import { pollMs } from '../runtime/work-queue.ts';
import { finalizeUser, removeFromBrokers } from './finalize.ts';
import { planUser, type UserListener } from './plan.ts';

/** Neither Secrets nor the brokers' users are watched. */
const SETTLED_POLL_MS = 30_000;
const UNSETTLED_POLL_MS = 5000;
/** Each reads a Secret from the API server, and makes a broker check a password. */
const POLLS_A_SECOND = 20;
const DELETING_POLL_MS = 1000;

/** Its fields replace those of the status, which otherwise stay. */
type UserVerdict = Verdict & { readonly fields?: UserStatus };

/** Resolves with how soon to look again. */
export async function reconcileUser(context: Context, name: ObjectName): Promise<number | undefined> {
  const { api, caches, metrics } = context;
  const cached = caches.users.get(name);
  if (cached === undefined) {
    metrics.forget('User', name);
    return undefined;
  }
  const deleted = cached.metadata.deletionTimestamp !== undefined;
  let user = deleted ? cached : await setFinalizer(api, caches.users, cached, true);
  if (!deleted && user.status?.secretName) user = await markProvisioned(api, caches.users, user);
  const verdict = await (deleted ? finalizeUser(context, user) : converge(context, user)).catch(
    (error): UserVerdict => {
      if (isRejection(error)) return notReady('Rejected', error.message);
      if (!(error instanceof AdminError)) throw error;
      if (error.status === 400) return notReady('Refused', error.message);
      const message = `The Cluster ${user.spec.cluster} failed: ${error.message}`;
      return notReady(deleted ? 'DeletionFailed' : 'ClusterNotReady', message);
    },
  );
  if (verdict === 'done') {
    metrics.forget('User', name);
    return undefined;
  }
  if (verdict === 'waiting') return DELETING_POLL_MS;

  const { username, secretName } = { ...user.status, ...verdict.fields };
  const cluster = caches.liveCluster({ namespace: name.namespace, name: user.spec.cluster });
  const conditions = { Ready: verdict, ...warningOf(slipsOf({ kind: 'User', spec: user.spec }, cluster?.spec)) };
  await writeStatus(context, caches.users, user, { conditions, fields: { username, secretName } });
  const isSettled = verdict.holds || verdict === PAUSED;
  if (isSettled) metrics.markSettled('User', name);
  else metrics.markUnsettled('User', name, { generation: user.metadata.generation });
  if (isSettled) return pollMs(SETTLED_POLL_MS, caches.usersByCluster.size, POLLS_A_SECOND);
  return pollMs(UNSETTLED_POLL_MS, metrics.unsettledCount, POLLS_A_SECOND);
}

async function converge(context: Context, user: UserObject): Promise<UserVerdict> {
  const { api, admins, caches } = context;
  const { name, namespace } = user.metadata;
  if (user.spec.paused) return PAUSED;
  const checked = check(userSchema, user);
  if (!checked.ok) return notReady('InvalidSpec', describeProblems(checked.problems));
  const { spec } = checked.value;
  const cluster = caches.liveCluster({ namespace, name: spec.cluster });
  if (cluster === undefined) {
    const problem = missingClusterProblem(user, caches.liveClusterNames(namespace));
    return notReady('ClusterNotFound', describeProblems([problem]));
  }
  const target = await findListener(context, cluster, user);
  if ('holds' in target) return target;

  const secretName = spec.secretName ?? name;
  const found = await api.get<V1Secret>('Secret', { namespace, name: secretName });
  if (found === undefined && isProvisioned(user) && user.status?.secretName === undefined && isRecent(user)) {
    return awaitingRestore([`the Secret ${secretName}`]);
  }
  // Such a Secret is missing while it is rotated, or until it is needed.
  const holder = found ? undefined : caches.liveClusterNames(namespace).find((each) => isSecretOf(each, secretName));
  if (holder !== undefined) {
    const remedy = 'Make the User again with another spec.secretName.';
    return notReady('SecretTaken', `The name ${secretName} is that of a Secret of the Cluster ${holder}. ${remedy}`);
  }
  const claimant = { ...user.metadata, kind: 'User' } as const;
  if (found !== undefined && ownershipOf(found, claimant) === 'foreign') {
    const remedy = 'Remove it, or make the User again with a spec.secretName.';
    return notReady('SecretTaken', `The Secret ${secretName} exists and is not this User's. ${remedy}`);
  }
  const metadata = secretMetadata(context, user, secretName);
  const secret = found && (await adoptSecret(api, claimant, found, metadata));
  const secretDaysOld = (Date.now() - new Date(secret?.metadata.creationTimestamp ?? Date.now()).getTime()) / DAY_MS;
  const { username, files, declaration } = await planUser(name, spec, target, filesOf(secret), secretDaysOld);
  if (username !== user.status?.username) {
    // The name is on record before the brokers hear of it, so that neither a deletion nor a change of
    // `spec.cluster`, which the API server refuses from then on, can leave the user behind.
    await removeFromBrokers(context, cluster, user);
    return { ...underway('Creating', `Creating the user ${username}.`), fields: { username } };
  }
  await writeSecret(api, metadata, secret, files);
  await admins.call(cluster.metadata, (admin) => declareUser(admin, username, declaration));
  return { ...met('InSync', 'The user and its Secret match this resource.'), fields: { secretName } };
}

async function findListener(
  { api, caches }: Context,
  { metadata, spec, status }: ClusterObject,
  user: UserObject,
): Promise<UserListener | Verdict> {
  const wanted = listenerNamed(listenersOf(spec), user.spec.listener);
  if (wanted === undefined || !hasLogin(wanted)) {
    const remedy = whyNoLogin(metadata.name, spec, user.spec.listener) ?? '';
    return notReady(
      'NoAuthentication',
      describeProblems([{ field: 'spec.listener', value: user.spec.listener, remedy }]),
    );
  }
  const waiting = (what: string): Verdict =>
    underway('ClusterNotReady', `Waiting for the ${what} of the Cluster ${metadata.name}.`);
  const ready = caches.podsOf(metadata).filter(isReady);
  if (ready.length === 0) return waiting('brokers');
  // Clients keep trusting the certificate that brokers show, for as long as none has the one that the spec names.
  const served = ready.flatMap((pod) => listenerNamed(listenersOfPod(pod, spec), wanted.name) ?? []).filter(speaksTls);
  const { secretName } = served.find((each) => each.secretName === wanted.secretName) ?? served[0] ?? wanted;
  const listener = { ...wanted, secretName };
  const bootstrap = bootstrapOf(status, listener.name);
  if (bootstrap === undefined) return waiting('address');
  if (!speaksTls(listener)) return { listener, bootstrap, authority: undefined, suppliedCa: undefined };

  const authority = authorityIn(await readFiles(api, metadata.namespace, names.authority(metadata.name)));
  const supplied = listener.secretName ? await readFiles(api, metadata.namespace, listener.secretName) : undefined;
  if (authority === undefined || (supplied && !supplied['tls.crt'])) return waiting('certificates');
  return { listener, bootstrap, authority, suppliedCa: supplied?.['ca.crt'] };
}

function secretMetadata(context: Context, { metadata, spec }: UserObject, secretName: string): V1ObjectMeta {
  const { name, namespace, uid } = metadata;
  const ownerReferences = [{ apiVersion: API_VERSION, kind: 'User', name, uid, controller: true }];
  const labels = { [MANAGED_BY_LABEL]: MANAGER, [CLUSTER_LABEL]: spec.cluster };
  const keeper = cachedKeeper(context, { namespace, name: spec.cluster });
  return keptBy(keeper, { name: secretName, namespace, labels, ownerReferences });
}
