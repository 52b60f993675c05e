import type { ClusterImage } from '../metadata/image.ts';
import type { ScramMechanism } from '../metadata/users.ts';

export const ANONYMOUS = 'ANONYMOUS';

/** Who is at the far end of a connection, and by what right. */
export class Identity {
  readonly userName: string;
  readonly #by: ScramMechanism | 'certificate' | 'nothing';
  #createdIn: number | undefined;

  constructor(userName: string, by: ScramMechanism | 'certificate' | 'nothing') {
    this.userName = userName;
    this.#by = by;
  }

  get isAuthenticated(): boolean {
    return this.#by !== 'nothing';
  }

  /**
   * False once its user or its credential was deleted. A new password does not end it, so one can be rotated.
   * Call it at the start and for each change of the users: a certificate's holder may become a user later.
   */
  holdsIn(users: ClusterImage['users']): boolean {
    if (this.#by === 'nothing') return true;
    const user = users.get(this.userName);
    this.#createdIn ??= user?.createdIn;
    if (user?.createdIn !== this.#createdIn) return false;
    return this.#by === 'certificate' || user?.scram[this.#by] !== undefined;
  }
}
