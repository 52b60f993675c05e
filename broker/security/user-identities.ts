// The identities that rest on a stored user, and end with it.
import { seriesOf } from '../metadata/certificate-series.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { UserState } from '../metadata/users.ts';
import type { ScramMechanism } from '../protocol/scram-mechanisms.ts';
import type { Identity } from './identity.ts';

abstract class UserIdentity implements Identity {
  readonly userName: string;
  readonly isAuthenticated = true;
  /** Of the first user that it was seen to stand for. A later user of the same name is somebody else. */
  #createdIn: number | undefined;

  constructor(userName: string) {
    this.userName = userName;
  }

  storedUserIn(users: ClusterImage['users']): UserState | undefined {
    return users.get(this.userName);
  }

  holdsIn(users: ClusterImage['users']): boolean {
    const user = this.storedUserIn(users);
    this.#createdIn ??= user?.createdIn;
    return user?.createdIn === this.#createdIn && this.isAcceptedBy(user);
  }

  /** Whether its credential still counts. */
  abstract isAcceptedBy(user: UserState | undefined): boolean;
}

/** Proven by SCRAM or PLAIN. It ends when the credential is deleted, but not with a new password, so one can be rotated. */
export class PasswordIdentity extends UserIdentity {
  readonly mechanism: ScramMechanism;

  /** `mechanism` names the stored credential that the password was checked against. */
  constructor(userName: string, mechanism: ScramMechanism) {
    super(userName);
    this.mechanism = mechanism;
  }

  isAcceptedBy(user: UserState | undefined): boolean {
    return user?.scram[this.mechanism] !== undefined;
  }
}

/** Proven by TLS. Its holder may become a stored user only later. It ends when that user's certificate is replaced. */
export class CertificateIdentity extends UserIdentity {
  readonly #series: string;

  constructor(subject: string, serialNumber = '') {
    super(subject);
    this.#series = seriesOf(serialNumber);
  }

  isAcceptedBy(user: UserState | undefined): boolean {
    return user?.certificateSeries === undefined || user.certificateSeries === this.#series;
  }
}
