// The TLSRoutes by which a Gateway finds each broker. They are read at each poll and never watched, so the operator
// needs nothing of the Gateway API, which may be missing or come later, until a Cluster asks for it.
import type { Condition } from '../../../crds/kind.ts';
import { isRejection, type KubeApi } from '../../../kube/api.ts';
import { labelsOf, selectorText } from '../../../kube/names.ts';
import type { KubeObject, Stored } from '../../../kube/objects.ts';
import { type FoundRoutes, listRoutes } from '../../../kube/tls-routes.ts';
import type { Context } from '../../context.ts';
import { confirmOwner, ownershipOf } from '../../ownership/adoption.ts';
import { takeOverFields } from '../../ownership/fields.ts';
import { satisfies } from '../../runtime/drift.ts';
import { notReady, underway, type Verdict } from '../../runtime/status.ts';
import { wasMadeFor } from '../made-for.ts';
import { type Manifest, type Owner, owned } from '../manifests.ts';
import { listed } from '../pod-state.ts';
import type { Exposure } from './exposure.ts';
import { ROUTED_MARK } from './services.ts';

type Route = KubeObject & { status?: { parents?: { conditions?: Condition[] }[] } };

export function routeManifests(owner: Owner, { listeners }: Exposure): Manifest<'TLSRoute'>[] {
  return listeners.flatMap(({ listener: { expose, port }, bootstrap, brokers }) =>
    expose.type !== 'Gateway'
      ? []
      : [bootstrap, ...brokers].map(({ name, host, annotations }) => {
          const spec = { parentRefs: [expose.gateway], hostnames: [host], rules: [{ backendRefs: [{ name, port }] }] };
          return owned(owner, 'TLSRoute', name, { spec }, { ...annotations });
        }),
  );
}

/** It comes before the Services change, so that their mark lasts for as long as a route may be left. */
export async function deleteUnwantedRoutes({ api, caches }: Context, owner: Owner, exposure: Exposure): Promise<void> {
  const wanted = new Set(routeManifests(owner, exposure).map(({ name }) => name.name));
  const marked = caches.managedOf(owner, 'Service').filter(({ metadata }) => metadata.annotations?.[ROUTED_MARK]);
  if (marked.every(({ metadata }) => wanted.has(metadata.name))) return;
  const found = await routesOf(api, owner);
  if (found === undefined) return;
  for (const route of found.routes) {
    if (!wanted.has(route.metadata.name) && wasMadeFor(route, owner)) await api.delete(found.kind, route.metadata);
  }
}

/** Resolves with what keeps clients from a broker, if anything does. */
export async function applyRoutes(api: KubeApi, owner: Owner, exposure: Exposure): Promise<Verdict | undefined> {
  const wanted = routeManifests(owner, exposure);
  if (wanted.length === 0) return undefined;
  try {
    const found = await routesOf(api, owner);
    if (found === undefined) {
      const remedy = "Install the Gateway API's definitions, of release 1.5 or later, or change expose.type.";
      return notReady('NoGatewayApi', `This Kubernetes has no TLSRoutes. ${remedy}`);
    }
    const routes: Stored<Route>[] = [];
    for (const { name, object } of wanted) {
      const stored =
        found.routes.find(({ metadata }) => metadata.name === name.name) ?? (await api.get(found.kind, name));
      if (stored !== undefined && satisfies(stored, object)) {
        routes.push(stored);
        continue;
      }
      if (stored !== undefined && ownershipOf(stored, { ...owner, kind: 'Cluster' }) === 'foreign') {
        const remedy = 'Remove it, or give the listener another name.';
        return notReady('NameTaken', `The TLSRoute ${name.name} exists and is not the operator's. ${remedy}`);
      }
      if (stored !== undefined) await takeOverFields(api, found.kind, stored);
      await confirmOwner(api, 'Cluster', owner);
      routes.push(await api.apply(found.kind, name, object));
    }
    return routeVerdict(routes);
  } catch (error) {
    if (isRejection(error)) return notReady('Rejected', error.message);
    throw error;
  }
}

export function routeVerdict(routes: readonly Stored<Route>[]): Verdict | undefined {
  const judged = routes.map(({ metadata: { name, generation }, status }) => {
    // A Gateway may answer for each of its listeners, and one that takes the route is enough.
    const answers = (status?.parents ?? [])
      .flatMap(({ conditions = [] }) => conditions)
      .filter(({ type, observedGeneration = generation }) => type === 'Accepted' && observedGeneration === generation);
    const answer = (wanted: string): Condition | undefined => answers.find((each) => each.status === wanted);
    return { name, isTaken: answer('True') !== undefined, refusal: answer('False') };
  });
  const waiting = judged.filter(({ isTaken }) => !isTaken);
  const refused = waiting.find(({ refusal }) => refusal !== undefined);
  if (refused?.refusal !== undefined) {
    const why = [refused.refusal.reason, refused.refusal.message].filter(Boolean).join(': ');
    const remedy = 'It needs a TLS listener in the mode Passthrough, whose hostname and allowedRoutes admit the route.';
    return notReady('RouteRefused', `The Gateway refuses the TLSRoute ${refused.name} (${why}). ${remedy}`);
  }
  if (waiting.length === 0) return undefined;
  const remedy = 'If that lasts, check expose.gateway, and that its controller serves TLSRoutes.';
  return underway(
    'AwaitingGateway',
    `No Gateway has taken the TLSRoutes ${listed(waiting.map(({ name }) => name))}. ${remedy}`,
  );
}

function routesOf(api: KubeApi, { namespace, name }: Owner): Promise<FoundRoutes | undefined> {
  return listRoutes(api, namespace, selectorText(labelsOf(name)));
}
