// Turns the listeners' TLS and logins into a Pod's volumes and a broker's settings.
import { DEFAULT_PORTS } from '../../../broker/settings/broker-config.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import {
  hasLogin,
  type Listener,
  type ListenerFields,
  listenersOf,
  speaksTls,
  usesTls,
} from '../../../crds/listeners.ts';
import { names, TLS_VOLUME } from '../../../kube/names.ts';
import type { PlannedListener, StartPlan } from '../../../kube/start-plan.ts';
import { AUTHENTICATION_CHOICES, AUTHENTICATIONS } from '../../authentications.ts';
import type { Notice } from '../../runtime/events.ts';

const AUTHORIZER = 'org.apache.kafka.metadata.authorizer.StandardAuthorizer';
/** In the place of `TLS_VOLUME` where only some listeners speak TLS, since that one says that the admin port does. */
const LISTENERS_TLS_VOLUME = 'certificate';

/** It is part of each Pod's spec, so that a broker that restarts during a roll gets settings that fit its volumes. */
export interface PodSecurity {
  readonly volumes: readonly { readonly name: string; readonly secretName: string; readonly mountPath: string }[];
  readonly plan: Pick<StartPlan, 'listeners' | 'peer' | 'admin' | 'settings'>;
}

export function podSecurity(cluster: string, spec: ListenerFields): PodSecurity {
  const listeners = listenersOf(spec);
  const { tls } = spec;
  const issued = tls === undefined ? LISTENERS_TLS_VOLUME : TLS_VOLUME;
  const hasTls = usesTls(spec);
  const secrets = [
    { name: issued, secretName: hasTls && names.certificate(cluster) },
    ...listeners.map((listener) => ({ name: suppliedVolume(listener), secretName: listener.secretName })),
  ];
  const peerProtocol = tls && (tls.encryptPeers ?? true) ? 'SSL' : 'PLAINTEXT';
  return {
    volumes: secrets.flatMap(({ name, secretName }) =>
      secretName ? { name, secretName, mountPath: mountOf(name) } : [],
    ),
    plan: {
      listeners: listeners.map((listener) => plannedListener(listener, issued)),
      peer: { name: 'peer', port: DEFAULT_PORTS.PEER, protocol: peerProtocol, advertises: 'podIp' },
      admin: { name: 'admin', port: DEFAULT_PORTS.ADMIN, protocol: tls ? 'SSL' : 'PLAINTEXT', advertises: 'nothing' },
      settings: {
        ...(hasTls && { ...certificateIn(issued), 'ssl.ca.location': `${mountOf(issued)}/ca.crt` }),
        ...aclSettings(listeners),
      },
    },
  };
}

/** A listener with no login lets anyone create users, and so undoes the others' logins. */
export function openListenerWarning(spec: ListenerFields): Notice | undefined {
  const listeners = listenersOf(spec);
  const open = listeners.find((listener) => !hasLogin(listener));
  if (open === undefined || !listeners.some(hasLogin)) return undefined;
  const message = `Whoever reaches the listener ${open.name} may do everything, also create users for the other listeners. Set ${open.field}.authentication to ${AUTHENTICATION_CHOICES}.`;
  return { type: 'Warning', reason: 'OpenListener', message };
}

function plannedListener(listener: Listener, issuedVolume: string): PlannedListener {
  const { name, port, protocol, authentication, secretName, expose } = listener;
  const volume = secretName === undefined ? issuedVolume : suppliedVolume(listener);
  const settings = Object.entries({
    ...(secretName !== undefined && certificateIn(volume)),
    ...(hasLogin(listener) && AUTHENTICATIONS[listener.authentication].listenerSettings),
  });
  return {
    ...{ name, port, protocol, authentication, secretName },
    volume: speaksTls(listener) ? volume : undefined,
    advertises: expose === undefined ? 'podName' : 'recorded',
    settings: Object.fromEntries(settings.map(([key, value]) => [`listener.name.${name}.${key}`, value])),
  };
}

/** ACLs bind whoever logs in. A broker has one authorizer, so a listener with no login stays open by a super user. */
function aclSettings(listeners: readonly Listener[]): ConfigValues {
  if (!listeners.some(hasLogin)) return {};
  return {
    'authorizer.class.name': AUTHORIZER,
    ...(!listeners.every(hasLogin) && { 'super.users': 'User:ANONYMOUS' }),
  };
}

function certificateIn(volume: string): ConfigValues {
  return { 'ssl.certificate.location': `${mountOf(volume)}/tls.crt`, 'ssl.key.location': `${mountOf(volume)}/tls.key` };
}

export function suppliedVolume({ name }: Listener): string {
  return `${name}-tls`;
}

function mountOf(volume: string): string {
  return `/etc/tidemark/${volume}`;
}
