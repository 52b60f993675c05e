/** A record of __consumer_offsets. Its kind is `offset`, or the type of the group whose members it is about. */
export interface GroupRecord {
  readonly kind: string;
  readonly groupId: string;
}

/** A null value deletes. */
export interface EncodedRecord {
  readonly key: Buffer;
  readonly value: Buffer | null;
}

export interface RecordCodec<Of extends GroupRecord> {
  /** The numbers that its keys start with. They are Kafka's, and no two codecs share one. */
  readonly keyTypes: readonly number[];
  encode(record: Of): EncodedRecord;
  /** For one of its own key types. Throws a WireError if the record is malformed, or of a later release. */
  decode(keyType: number, key: Buffer, value: Buffer | null): Of;
}
