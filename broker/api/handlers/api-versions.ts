import type { Api } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ApiVersions } from '../../protocol/messages/api-versions.ts';
import { defineHandler } from '../handler.ts';

const SOFTWARE_LABEL = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;

export const apiVersions = defineHandler(ApiVersions, (request, { context, services, version }) => {
  const { clientSoftwareName, clientSoftwareVersion, clusterId, nodeId } = request;
  const isNamed =
    version < 3 || (SOFTWARE_LABEL.test(clientSoftwareName) && SOFTWARE_LABEL.test(clientSoftwareVersion));
  if (!isNamed || (clusterId === null) !== (nodeId === -1)) return { errorCode: ErrorCode.INVALID_REQUEST };
  // The client dialled an address that has since passed to another broker (KIP-1242).
  if (clusterId !== null && (clusterId !== context.image.clusterId || nodeId !== context.config['node.id'])) {
    return { errorCode: ErrorCode.REBOOTSTRAP_REQUIRED };
  }
  return { apiKeys: [...services.handlers.values()].map(({ api }) => versionRange(api)) };
});

export function versionRange(api: Api): { apiKey: number; minVersion: number; maxVersion: number } {
  return { apiKey: api.key, minVersion: api.minVersion, maxVersion: api.maxVersion };
}
