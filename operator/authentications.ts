import type { PutUser } from '../admin-api/contract.ts';
import { type ClientLogin, certificateLogin, passwordLogin } from '../apply/client-files.ts';
import { passwordFrom } from '../apply/user.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';
import type { Authentication } from '../crds/cluster-security.ts';
import type { Files } from '../kube/secret.ts';
import type { Authority } from './certificates/authority.ts';
import { boundSeries, clientCertificate } from './certificates/leaves.ts';

export type LoginAuthentication = Exclude<Authentication, 'None'>;

interface CredentialRequest {
  readonly username: string;
  /** The files of the User's Secret. What they hold is kept for as long as it serves. */
  readonly present: Files;
  readonly secretDaysOld: number;
  readonly mountPath: string;
  /** Undefined without TLS. */
  readonly authority: Authority | undefined;
}

interface Credentials {
  readonly forClient: ClientLogin;
  /** Null removes what the user had from another way of logging in. */
  readonly forBrokers: Required<Pick<PutUser, 'password' | 'certificateSeries'>>;
}

/** All that one value of a listener's `authentication` means for the brokers and for Users. */
interface AuthenticationKind {
  /** Without the prefix `listener.name.NAME.`. */
  readonly listenerSettings: ConfigValues;
  /** The name by which the brokers know the User of this name. */
  usernameOf(name: string): string;
  credentials(request: CredentialRequest): Promise<Credentials>;
}

export const AUTHENTICATIONS: Record<LoginAuthentication, AuthenticationKind> = {
  Scram: {
    listenerSettings: {},
    usernameOf: (name) => name,
    async credentials({ username, present }): Promise<Credentials> {
      const password = passwordFrom(present.password);
      return { forClient: passwordLogin(username, password), forBrokers: { password, certificateSeries: null } };
    },
  },
  Certificate: {
    listenerSettings: { 'ssl.client.auth': 'required', 'ssl.client.known.users.only': 'true' },
    usernameOf: (name) => `CN=${name}`,
    async credentials({ username, present, secretDaysOld, mountPath, authority }): Promise<Credentials> {
      if (authority === undefined) throw new Error('authentication by Certificate needs spec.tls of the Cluster');
      const certificate = await clientCertificate(authority, username, present);
      return {
        forClient: certificateLogin(username, certificate, mountPath),
        forBrokers: { password: null, certificateSeries: boundSeries(certificate, secretDaysOld) },
      };
    },
  },
};

/** For a message that says what can be chosen. */
export const AUTHENTICATION_CHOICES = Object.keys(AUTHENTICATIONS).join(' or ');
