export class AdminError extends Error {
  /** The code of the contract's `ApiError`, or UNREACHABLE or BAD_RESPONSE. */
  readonly code: string;
  /** Undefined if no answer came. */
  readonly status: number | undefined;

  constructor(code: string, message: string, status?: number) {
    super(message);
    this.code = code;
    this.status = status;
  }

  /** The same request may succeed later or on another broker. It may also have taken effect already. */
  get retriable(): boolean {
    return this.status === undefined || this.status >= 500 || this.status === 429;
  }
}
