// Who a request says that it comes from.

export interface MemberName {
  /** Empty if the client has none yet. */
  readonly memberId: string;
  /** A static member's lasting name. */
  readonly instanceId: string | null;
}

export interface MemberClaim extends MemberName {
  readonly generation: number;
}

export interface CommitClaim extends MemberClaim {
  /** The request is of a version that cannot be told of a stale member epoch. */
  readonly predatesEpochs?: boolean;
}

/** The rights of the client that sent a request. They count only where the coordinator assigns. */
export interface Viewer {
  may(operation: 'Describe', type: 'Topic', name: string): boolean;
}
