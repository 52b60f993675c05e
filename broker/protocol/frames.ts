import type { FramePart } from '../host/network.ts';
import { compileDecoder, type Decoder } from './codec/compile-decoder.ts';
import { compileEncoder, type Encoder } from './codec/compile-encoder.ts';
import { Reader } from './codec/reader.ts';
import type { Api, Decoded, Encodable, Fields, RequestOf, ResponseOf } from './codec/schema.ts';
import { Writer } from './codec/writer.ts';
import { ApiVersions } from './messages/api-versions.ts';

// Whole requests and responses, without their length prefix. Every function here throws a WireError on bad input.

/** The start of a request, which is the same in every API and version. */
export interface RequestPrefix {
  readonly apiKey: number;
  readonly version: number;
  readonly correlationId: number;
}

export interface RequestHeader {
  readonly version: number;
  readonly correlationId: number;
  readonly clientId: string | null;
}

export function readRequestPrefix(frame: Buffer): RequestPrefix {
  return readPrefix(new Reader(frame));
}

export function decodeRequest<Of extends Api>(
  api: Of,
  frame: Buffer,
  maxElements?: number,
): RequestHeader & { body: RequestOf<Of> } {
  const reader = new Reader(frame, maxElements);
  const { version, correlationId } = readPrefix(reader);
  const clientId = reader.string(reader.int16(), true);
  if (version >= api.flexibleFrom) reader.skipTaggedFields();
  const body = decoder(api, api.request, version)(reader) as RequestOf<Of>;
  return { version, correlationId, clientId, body };
}

export function encodeResponse<Of extends Api>(
  api: Of,
  { version, correlationId }: Omit<RequestHeader, 'clientId'>,
  body: ResponseOf<Of>,
): FramePart[] {
  const writer = new Writer();
  writer.int32(correlationId);
  if (responseHeaderHasTags(api, version)) writer.varint(0);
  encoder(api, api.response, version)(writer, body);
  return writer.finish();
}

export function encodeRequest<Of extends Api>(
  api: Of,
  { version, correlationId, clientId }: RequestHeader,
  body: Encodable<Of['request']>,
): FramePart[] {
  const writer = new Writer();
  writer.int16(api.key);
  writer.int16(version);
  writer.int32(correlationId);
  writer.string(clientId, false);
  if (version >= api.flexibleFrom) writer.varint(0);
  encoder(api, api.request, version)(writer, body);
  return writer.finish();
}

export function decodeResponse<Of extends Api>(
  api: Of,
  version: number,
  frame: Buffer,
): { correlationId: number; body: Decoded<Of['response']>; unreadBytes: number } {
  const reader = new Reader(frame);
  const correlationId = reader.int32();
  if (responseHeaderHasTags(api, version)) reader.skipTaggedFields();
  const body = decoder(api, api.response, version)(reader) as Decoded<Of['response']>;
  return { correlationId, body, unreadBytes: reader.remainingBytes };
}

function readPrefix(reader: Reader): RequestPrefix {
  return { apiKey: reader.int16(), version: reader.int16(), correlationId: reader.int32() };
}

/** A client must be able to read the answer to ApiVersions before it knows which versions the broker has. */
function responseHeaderHasTags(api: Api, version: number): boolean {
  return version >= api.flexibleFrom && api.key !== ApiVersions.key;
}

/** Compiles each version on first use, so that a broker pays only for what its clients speak. */
function lazily<Codec>(
  compile: (fields: Fields, version: number, flexible: boolean) => Codec,
): (api: Api, fields: Fields, version: number) => Codec {
  const compiled = new Map<Api, Map<Fields, Codec[]>>();
  return (api, fields, version) => {
    const known = compiled.get(api)?.get(fields)?.[version];
    if (known !== undefined) return known;
    if (version < api.minVersion || version > api.maxVersion) throw new Error(`${api.name} has no version ${version}`);
    const messages = compiled.get(api) ?? new Map<Fields, Codec[]>();
    const versions = messages.get(fields) ?? [];
    compiled.set(api, messages.set(fields, versions));
    versions[version] = compile(fields, version, version >= api.flexibleFrom);
    return versions[version];
  };
}

const decoder = lazily<Decoder>(compileDecoder);
const encoder = lazily<Encoder>(compileEncoder);
