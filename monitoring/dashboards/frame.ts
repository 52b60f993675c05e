import {
  type Dashboard,
  DashboardBuilder,
  DashboardCursorSync,
  DashboardLinkBuilder,
  DashboardLinkType,
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  RowBuilder,
  VariableRefresh,
  VariableSort,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { DATA_SOURCE, type Panel } from './panels.ts';
import { IN_KUBERNETES } from './queries.ts';

const GRID_WIDTH = 24;

export interface Frame {
  readonly uid: string;
  readonly title: string;
  readonly description: string;
  readonly variables: readonly QueryVariableBuilder[];
  /** By their heading. Each holds lines of panels, which share the width evenly. */
  readonly sections: Readonly<Record<string, readonly (readonly Panel[])[]>>;
}

function variable(name: string, query: string): QueryVariableBuilder {
  return new QueryVariableBuilder(name)
    .label(name.charAt(0).toUpperCase() + name.slice(1))
    .datasource(DATA_SOURCE)
    .query(query)
    .refresh(VariableRefresh.OnTimeRangeChanged)
    .sort(VariableSort.AlphabeticalAsc);
}

/** One value of a label of the series. */
function oneOf(name: string, series: string, label = name): QueryVariableBuilder {
  return variable(name, `label_values(${series}, ${label})`);
}

function anyNumber(builder: QueryVariableBuilder): QueryVariableBuilder {
  return builder.multi(true).includeAll(true).allValue('.*').current({ text: 'All', value: '$__all' });
}

/** Any number of them, and all at first. */
export function someOf(name: string, series: string, label = name): QueryVariableBuilder {
  return anyNumber(oneOf(name, series, label));
}

/** As they are at the end of the time range, since series from before an upgrade have Clusters' names in that label. */
function kubernetesClusters(job: string): QueryVariableBuilder {
  return variable('kubernetes', `query_result(count by (cluster) (up{job="${job}"}))`).regex('/"(.+)"/');
}

export const OPERATORS_VARIABLE = anyNumber(kubernetesClusters('tidemark-operator'));

/** From `up`, so that a cluster whose brokers are all down can still be chosen. */
export const CLUSTER_VARIABLES = [
  kubernetesClusters('tidemark-broker'),
  oneOf('namespace', `up{job="tidemark-broker", ${IN_KUBERNETES}}`),
  oneOf('cluster', `up{job="tidemark-broker", ${IN_KUBERNETES}, namespace="$namespace"}`, 'tidemark_cluster'),
];

export function dashboard({ uid, title, description, variables, sections }: Frame): Dashboard {
  const siblings = new DashboardLinkBuilder('Tidemark').type(DashboardLinkType.Dashboards).tags(['tidemark']);
  const builder = new DashboardBuilder(`Tidemark / ${title}`)
    .uid(uid)
    .description(description)
    .tags(['tidemark'])
    .time({ from: 'now-1h', to: 'now' })
    .refresh('30s')
    .tooltip(DashboardCursorSync.Crosshair)
    .link(siblings.includeVars(true).keepTime(true))
    .variables([new DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'), ...variables]);
  let id = 0;
  for (const [heading, lines] of Object.entries(sections)) {
    builder.withRow(new RowBuilder(heading).id(++id));
    for (const line of lines)
      for (const panel of line) builder.withPanel(panel.id(++id).span(GRID_WIDTH / line.length));
  }
  return builder.build();
}
