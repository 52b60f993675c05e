import { seriesOf } from '../metadata/certificate-series.ts';
import type { ClusterImage } from '../metadata/image.ts';
import type { UserState } from '../metadata/users.ts';
import type { ScramMechanism } from '../protocol/scram-mechanisms.ts';

export const ANONYMOUS = 'ANONYMOUS';

export function isReplaced(serialNumber: string | undefined, user: UserState | undefined): boolean {
  return user?.certificateSeries !== undefined && user.certificateSeries !== seriesOf(serialNumber ?? '');
}

/** Who is at the far end of a connection, and by what right. */
export class Identity {
  readonly userName: string;
  readonly #by: ScramMechanism | 'certificate' | 'nothing';
  readonly #serialNumber: string | undefined;
  #createdIn: number | undefined;

  constructor(userName: string, by: ScramMechanism | 'certificate' | 'nothing', serialNumber?: string) {
    this.userName = userName;
    this.#by = by;
    this.#serialNumber = serialNumber;
  }

  get isAuthenticated(): boolean {
    return this.#by !== 'nothing';
  }

  /**
   * False once its user or its credential was deleted, or its certificate replaced. A new password does not end it,
   * so one can be rotated.
   * Call it at the start and for each change of the users: a certificate's holder may become a user later.
   */
  holdsIn(users: ClusterImage['users']): boolean {
    if (this.#by === 'nothing') return true;
    const user = users.get(this.userName);
    this.#createdIn ??= user?.createdIn;
    if (user?.createdIn !== this.#createdIn) return false;
    return this.#by === 'certificate' ? !isReplaced(this.#serialNumber, user) : user?.scram[this.#by] !== undefined;
  }
}
