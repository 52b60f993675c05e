import type { Protocol } from '../../broker/settings/security-settings.ts';
import type { ConfigValues } from '../../broker/settings/setting.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { Authentication } from '../../crds/cluster-security.ts';
import { TLS_VOLUME } from '../../kube/admin-access.ts';
import { names } from '../../kube/names.ts';
import { AUTHENTICATION_CHOICES, AUTHENTICATIONS, type LoginAuthentication } from '../authentications.ts';
import type { Notice } from '../runtime/events.ts';

const AUTHORIZER = 'org.apache.kafka.metadata.authorizer.StandardAuthorizer';

export interface ClientListener {
  readonly name: 'Client' | 'External';
  readonly authentication: Authentication;
  readonly protocol: Protocol;
  /** Of its certificate, unless the operator issues that. */
  readonly secretName: string | undefined;
}

export interface LoginListener extends ClientListener {
  readonly authentication: LoginAuthentication;
}

export function hasLogin(listener: ClientListener): listener is LoginListener {
  return listener.authentication !== 'None';
}

/** It is part of each Pod's spec, so that a broker that restarts during a roll gets settings that fit its volumes. */
export interface PodSecurity {
  readonly volumes: readonly { readonly name: string; readonly secretName: string; readonly mountPath: string }[];
  /** What the start script reads. A broker takes the external listener's settings only if it has that listener. */
  readonly env: Readonly<Record<string, string>>;
}

export function clientListeners({ tls, authentication = 'None', external }: ClusterSpec): ClientListener[] {
  const listener = (name: ClientListener['name'], by: Authentication, secretName?: string): ClientListener => {
    const transport = tls === undefined ? 'PLAINTEXT' : 'SSL';
    const usesSasl = by !== 'None' && AUTHENTICATIONS[by].usesSasl;
    return { name, authentication: by, protocol: usesSasl ? `SASL_${transport}` : transport, secretName };
  };
  const outside = external && listener('External', external.authentication, tls?.externalSecretName ?? tls?.secretName);
  return [listener('Client', authentication, tls?.secretName), ...(outside ? [outside] : [])];
}

export function podSecurity(cluster: string, spec: ClusterSpec): PodSecurity {
  const listeners = clientListeners(spec);
  const [inside, outside] = listeners;
  const { tls } = spec;
  const secrets = [
    { name: TLS_VOLUME, secretName: tls && names.certificate(cluster) },
    ...listeners.map((listener) => ({ name: volumeOf(listener), secretName: listener.secretName })),
  ];
  const own = tls && { ...certificateIn(TLS_VOLUME), 'ssl.ca.location': `${mountOf(TLS_VOLUME)}/ca.crt` };
  const protocols = [`CLIENT:${inside?.protocol}`, tls && 'ADMIN:SSL', tls && (tls.encryptPeers ?? true) && 'PEER:SSL'];
  return {
    volumes: secrets.flatMap(({ name, secretName }) =>
      secretName ? { name, secretName, mountPath: mountOf(name) } : [],
    ),
    env: {
      PROTOCOLS: protocols.filter(Boolean).join(','),
      SETTINGS: words({ ...own, ...aclSettings(listeners), ...(inside && listenerSettings(inside)) }),
      ...(outside && { EXTERNAL_PROTOCOL: outside.protocol, EXTERNAL_SETTINGS: words(listenerSettings(outside)) }),
    },
  };
}

/** A listener with no login lets anyone create users, and so undoes the other's login. */
export function openListenerWarning(spec: ClusterSpec): Notice | undefined {
  const listeners = clientListeners(spec);
  const [open, ...others] = listeners.filter(({ authentication }) => authentication === 'None');
  if (open === undefined || others.length === listeners.length - 1) return undefined;
  const message = `Whoever reaches the listener ${open.name} may do everything, also create users for the other listener. Set ${authenticationField(open.name)} to ${AUTHENTICATION_CHOICES}.`;
  return { type: 'Warning', reason: 'OpenListener', message };
}

export function authenticationField(listener: ClientListener['name']): string {
  return listener === 'External' ? 'spec.external.authentication' : 'spec.authentication';
}

/** ACLs bind whoever logs in. A broker has one authorizer, so a listener with no login stays open by a super user. */
function aclSettings(listeners: readonly ClientListener[]): ConfigValues {
  const open = listeners.filter(({ authentication }) => authentication === 'None');
  if (open.length === listeners.length) return {};
  return { 'authorizer.class.name': AUTHORIZER, ...(open.length > 0 && { 'super.users': 'User:ANONYMOUS' }) };
}

function listenerSettings(listener: ClientListener): ConfigValues {
  const settings = {
    ...(listener.secretName !== undefined && certificateIn(volumeOf(listener))),
    ...(hasLogin(listener) && AUTHENTICATIONS[listener.authentication].listenerSettings),
  };
  const prefix = `listener.name.${listener.name.toLowerCase()}`;
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [`${prefix}.${key}`, value]));
}

function certificateIn(volume: string): ConfigValues {
  return { 'ssl.certificate.location': `${mountOf(volume)}/tls.crt`, 'ssl.key.location': `${mountOf(volume)}/tls.key` };
}

function volumeOf({ name }: ClientListener): string {
  return `${name.toLowerCase()}-tls`;
}

function mountOf(volume: string): string {
  return `/etc/tidemark/${volume}`;
}

/** The shell splits them again, which is safe because none holds a user's text. */
function words(settings: ConfigValues): string {
  return Object.entries(settings)
    .map(([key, value]) => `${key}=${value}`)
    .join(' ');
}
