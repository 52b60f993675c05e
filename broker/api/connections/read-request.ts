import type { FramePart } from '../../host/network.ts';
import { TooManyElements, WireError } from '../../protocol/codec/reader.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { decodeRequest, encodeResponse, readRequestPrefix } from '../../protocol/frames.ts';
import { ApiVersions } from '../../protocol/messages/api-versions.ts';
import { type BoundHandler, Hangup } from '../handler.ts';
import { versionRange } from '../handlers/api-versions.ts';
import type { Services } from './services.ts';

/** The request and its handler, or the answer if there can be none. */
export function readRequest(
  { handlers, context }: Services,
  frame: Buffer,
): { bound: BoundHandler; message: ReturnType<typeof decodeRequest> } | FramePart[] | Hangup {
  try {
    const { apiKey, version, correlationId } = readRequestPrefix(frame);
    const bound = handlers.get(apiKey);
    if (bound === undefined) return new Hangup(`the API key ${apiKey} is not supported`);
    const { api } = bound.handler;
    if (version >= api.minVersion && version <= api.maxVersion) {
      return { bound, message: decodeRequest(api, frame, context.config['socket.request.max.elements']) };
    }
    if (apiKey !== ApiVersions.key) return new Hangup(`version ${version} of ${api.name} is not supported`);
    // A newer client learns from this, in the layout that every client reads, which version to try next.
    const body = { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: [versionRange(api)] };
    return encodeResponse(ApiVersions, { version: 0, correlationId }, body);
  } catch (error) {
    if (error instanceof TooManyElements) return new Hangup(error.message, 'socket.request.max.elements');
    if (error instanceof WireError) return new Hangup(`malformed request: ${error.message}`);
    throw error;
  }
}
