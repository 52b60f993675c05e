// What `spec.pod` adds to a broker's Pod, and as whom the Pod runs.
import type { V1Container, V1PodSecurityContext, V1PodSpec, V1SecurityContext } from '@kubernetes/client-node';
import type { PodOptions } from '../../../crds/cluster-pod.ts';
import { BROKER_CONTAINER } from '../../../kube/start-plan.ts';
import type { AllottedIds } from './allotted-ids.ts';

/** The image's user, and the owner of every volume that release 0.1.0 wrote. */
const USER_ID = 10001;

/** What the restricted Pod Security Standard demands of each container. */
const RESTRICTED: V1SecurityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

/** `own` is the Pod as the operator alone would make it. */
export function withAdditions(own: V1PodSpec, options: PodOptions, allotted: AllottedIds | undefined): V1PodSpec {
  const { env = [], volumes = [], volumeMounts = [], sidecars = [], initContainers } = options;
  const extend = (broker: V1Container): object => ({
    ...broker,
    // Last, so that they can refer to the operator's, as in $(POD_NAME).
    env: [...(broker.env ?? []), ...env],
    volumeMounts: [...(broker.volumeMounts ?? []), ...volumeMounts],
    securityContext: { ...RESTRICTED, readOnlyRootFilesystem: true, ...options.containerSecurityContext },
  });
  const restrict = (container: object): object => ({ securityContext: RESTRICTED, ...container });
  const added = {
    securityContext: podSecurityContext(options, allotted),
    initContainers: initContainers?.map(restrict),
    containers: [
      ...own.containers.map((each) => (each.name === BROKER_CONTAINER ? extend(each) : each)),
      ...sidecars.map(restrict),
    ],
    volumes: [...(own.volumes ?? []), ...volumes],
  };
  // The client's types know a quantity only as text.
  return { ...own, ...(added as Partial<V1PodSpec>) };
}

function podSecurityContext(options: PodOptions, allotted: AllottedIds | undefined): V1PodSecurityContext {
  const { securityContext, containerSecurityContext } = options;
  const chosenUser = containerSecurityContext?.runAsUser ?? securityContext?.runAsUser;
  // The group follows a chosen user. A volume's files are handed over only when the group changes, and a new user with
  // the old group could not write them.
  const group = allotted?.group ?? chosenUser ?? USER_ID;
  return {
    runAsNonRoot: true,
    runAsUser: allotted?.user ?? USER_ID,
    runAsGroup: group,
    fsGroup: group,
    // Otherwise each start waits for every segment's owner to be set again.
    fsGroupChangePolicy: 'OnRootMismatch',
    seccompProfile: { type: 'RuntimeDefault' },
    ...securityContext,
  };
}
