// Checks the certificates that a spec names, before any broker is started with one.
import { X509Certificate } from 'node:crypto';
import type { V1ConfigMap, V1Pod } from '@kubernetes/client-node';
import { isDeclared, type Listener, listenersOf } from '../../../crds/listeners.ts';
import { names } from '../../../kube/names.ts';
import type { Files } from '../../../kube/secret.ts';
import { missingHosts, whyInvalid, whyUnloadable } from '../../certificates/supplied.ts';
import type { Context } from '../../context.ts';
import { notReady, type Verdict } from '../../runtime/status.ts';
import { readFiles } from '../certificates.ts';
import { type DesiredCluster, serviceDomain } from '../plan.ts';
import { listed } from '../pod-state.ts';
import { addressOf, type Exposure } from './exposure.ts';
import { suppliedVolume } from './security.ts';

/** Brokers would be started with a certificate that cannot work. */
export class UnusableCertificate extends Error {}

export interface CertificateUse {
  readonly desired: DesiredCluster;
  readonly exposure: Exposure;
  readonly pods: readonly V1Pod[];
  /** The outside addresses as Pods read them now. */
  readonly recorded: Readonly<Record<string, string>>;
  readonly nowMs: number;
}

export interface CertificateFault {
  readonly message: string;
  /** False if brokers have the fault already, so that holding back other changes would mend nothing. */
  readonly holdsBack: boolean;
}

/** Throws `UnusableCertificate`, or resolves with the verdict on a fault that brokers have already. */
export async function checkSuppliedCertificates(
  { api, caches }: Context,
  desired: DesiredCluster,
  exposure: Exposure,
): Promise<Verdict | undefined> {
  const { owner } = desired;
  const addresses = caches.managed.ConfigMap.get({ ...owner, name: names.addresses(owner.name) });
  const recorded = (addresses as V1ConfigMap | undefined)?.data ?? {};
  const use = { desired, exposure, pods: caches.podsOf(owner), recorded, nowMs: Date.now() };
  const faults: CertificateFault[] = [];
  for (const listener of listenersOf(desired.spec)) {
    if (listener.secretName === undefined) continue;
    const fault = certificateFault(listener, await readFiles(api, owner.namespace, listener.secretName), use);
    if (fault !== undefined) faults.push(fault);
  }
  const message = faults.map((fault) => fault.message).join(' ');
  if (faults.some(({ holdsBack }) => holdsBack))
    throw new UnusableCertificate(`${message} No broker is changed until then.`);
  return faults.length === 0 ? undefined : notReady('UnusableCertificate', message);
}

export function certificateFault(listener: Listener, files: Files, use: CertificateUse): CertificateFault | undefined {
  const subject = `The Secret ${listener.secretName} of the listener ${listener.name}`;
  const unloadable = whyUnloadable(files);
  if (unloadable !== undefined)
    return { message: `${subject} ${unloadable}. Mend it, or name another.`, holdsBack: true };

  const certificate = new X509Certificate(files['tls.crt'] ?? '');
  const isMounted = use.pods.some(({ spec }) =>
    spec?.volumes?.some(
      ({ name, secret }) => name === suppliedVolume(listener) && secret?.secretName === listener.secretName,
    ),
  );
  const invalid = whyInvalid(certificate, use.nowMs);
  if (invalid !== undefined) return { message: `${subject} ${invalid}. Issue another.`, holdsBack: !isMounted };

  const { ofBrokers, toBootstrap } = dialledHosts(listener, use);
  const missing = missingHosts(certificate, [...toBootstrap, ...ofBrokers]);
  if (missing.length === 0) return undefined;
  const isNew = (host: string): boolean =>
    listener.expose !== undefined && ofBrokers.includes(host) && !Object.values(use.recorded).includes(host);
  return {
    message: `${subject} has a certificate that does not name ${listed(missing)}. Issue one that does.`,
    holdsBack: !isMounted || missing.some(isNew),
  };
}

function dialledHosts(
  listener: Listener,
  { desired: { owner, brokers, defaults }, exposure, pods }: CertificateUse,
): { ofBrokers: string[]; toBootstrap: string[] } {
  const exposed = exposure.listeners.find((each) => each.listener.name === listener.name);
  if (exposed === undefined) {
    const domainOf = (service: string): string => serviceDomain(service, owner.namespace, defaults);
    return {
      ofBrokers: brokers.map(({ pod }) => `${pod}.${domainOf(names.headlessService(owner.name))}`),
      toBootstrap: [domainOf(names.bootstrapService(owner.name))],
    };
  }
  const nodeOf = (pod: string): string | undefined =>
    pods.find(({ metadata }) => metadata?.name === pod)?.spec?.nodeName;
  const { host } = exposed.bootstrap;
  return {
    ofBrokers: brokers.flatMap(({ pod }) => addressOf(exposure, listener.name, pod, nodeOf(pod))?.host ?? []),
    // `spec.external` has no field for the name that its owner gave to the load balancer.
    toBootstrap: host !== undefined && isDeclared(listener) ? [host] : [],
  };
}
