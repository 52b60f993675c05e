import * as common from '@grafana/grafana-foundation-sdk/common';
import {
  FieldColorBuilder,
  FieldColorModeId,
  ThresholdsConfigBuilder,
  ThresholdsMode,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as StatBuilder } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as TableBuilder } from '@grafana/grafana-foundation-sdk/table';
import { PanelBuilder as GraphBuilder } from '@grafana/grafana-foundation-sdk/timeseries';

export const DATA_SOURCE = { type: 'prometheus', uid: '$datasource' };

export type Panel = StatBuilder | TableBuilder | GraphBuilder;

/** The colour of the lowest values, and then each value from which another applies. */
export type Levels = readonly [base: Colour, ...steps: (readonly [from: number, Colour])[]];
type Colour = 'text' | 'green' | 'orange' | 'red';

export const WARN_IF_ANY: Levels = ['green', [1, 'orange']];
export const BAD_IF_ANY: Levels = ['green', [1, 'red']];
export const EXACTLY_ONE: Levels = ['red', [1, 'green'], [2, 'orange']];

interface Look {
  readonly title: string;
  readonly description: string;
  readonly unit: 'short' | 's' | 'bytes' | 'Bps' | 'reqps' | 'cps' | 'cpm' | 'percentunit';
  readonly levels?: Levels;
}

/** The value of now. */
export function stat(look: Look & { readonly query: string }): Panel {
  return dressed(new StatBuilder(), look)
    .height(4)
    .graphMode(common.BigValueGraphMode.None)
    .colorMode(common.BigValueColorMode.Value)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .withTarget(target(look.query, 0).instant());
}

/** `queries` are by their legend. */
export function graph(look: Look & { readonly queries: Readonly<Record<string, string>> }): Panel {
  const { Dashed, Off } = common.GraphThresholdsStyleMode;
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  return dressed(new GraphBuilder(), look)
    .height(8)
    .min(0)
    .fillOpacity(10)
    .colorScheme(new FieldColorBuilder().mode(FieldColorModeId.PaletteClassic))
    .legend(legend)
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    )
    .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(look.levels === undefined ? Off : Dashed))
    .targets(
      Object.entries(look.queries).map(([name, query], index) => target(query, index).range().legendFormat(name)),
    );
}

/** A row for each series of now, with the greatest first. */
export function table(look: Look & { readonly query: string; readonly column: string }): Panel {
  const { query, column, unit } = look;
  // Labels are text, and a unit would make "2 s" of partition 2.
  return dressed(new TableBuilder(), look)
    .height(8)
    .unit('string')
    .noValue('None')
    .withTarget(target(query, 0).instant().format(PromQueryFormat.Table))
    .withTransformation({ id: 'organize', options: { excludeByName: { Time: true }, renameByName: { Value: column } } })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(column).desc(true)])
    .overrideByName(column, [
      { id: 'unit', value: unit },
      { id: 'custom.cellOptions', value: { type: 'color-text' } },
    ]);
}

function dressed<Builder extends Panel>(
  panel: Builder,
  { title, description, unit, levels = ['text'] }: Look,
): Builder {
  const [base, ...steps] = levels;
  const thresholds = new ThresholdsConfigBuilder()
    .mode(ThresholdsMode.Absolute)
    .steps([{ value: null, color: base }, ...steps.map(([value, color]) => ({ value, color }))]);
  panel.title(title).description(description).datasource(DATA_SOURCE).unit(unit).thresholds(thresholds);
  return panel;
}

function target(query: string, index: number): DataqueryBuilder {
  return new DataqueryBuilder().datasource(DATA_SOURCE).refId('ABCDEFGH'.charAt(index)).expr(query);
}
