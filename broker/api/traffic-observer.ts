/** Is told of clients' traffic as it happens, on the data path, so each method must be cheap. */
export interface TrafficObserver {
  /** From when the request started until its answer was ready, waits included. */
  onAnswered(apiName: string, elapsedMs: number): void;
  /** For each error code in an answer, so a request for many partitions can bring many. */
  onError(apiName: string, errorCode: number): void;
  /** A client's batch was appended. A retry that wrote nothing does not count. */
  onProduced(topicId: string, bytes: number, records: number): void;
  onFetched(topicId: string, bytes: number): void;
  /** Records were converted from or to message format v1. */
  onConverted(direction: 'produce' | 'fetch', records: number): void;
}

export interface WithTraffic {
  readonly traffic: TrafficObserver;
}

/** Finds the errors of any answer by the name that Kafka's messages give them. */
export function reportErrors(observer: TrafficObserver, apiName: string, part: unknown): void {
  if (Array.isArray(part)) {
    if (typeof part[0] === 'object') for (const element of part) reportErrors(observer, apiName, element);
  } else if (typeof part === 'object' && part?.constructor === Object) {
    for (const key in part) {
      const value = part[key as keyof typeof part] as unknown;
      if (typeof value === 'object') {
        if (key !== 'records') reportErrors(observer, apiName, value);
      } else if (key === 'errorCode' && typeof value === 'number' && value !== 0) observer.onError(apiName, value);
    }
  }
}
