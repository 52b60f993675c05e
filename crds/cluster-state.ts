import { z } from 'zod';
import { AGE_COLUMN, ANY_JSON, CLUSTER_LABEL, type KindDefinition } from './kind.ts';

export const CLUSTER_STATE_KIND: KindDefinition = {
  kind: 'ClusterState',
  plural: 'clusterstates',
  shortNames: [],
  // In no category, so that `kubectl delete tidemark --all` leaves the metadata of the volumes that it leaves.
  categories: [],
  description:
    "A cluster's metadata, written by its controller. Never edit one. The object named after the cluster is the head, " +
    'and those named `<cluster>.<suffix>` hold its snapshot.',
  body: z.object({ state: z.object({}).meta({ description: "The brokers' own format.", ...ANY_JSON }) }),
  rules: [],
  columns: [
    { name: 'Cluster', type: 'string', jsonPath: `.metadata.labels.${CLUSTER_LABEL.replaceAll('.', '\\.')}` },
    AGE_COLUMN,
  ],
};
