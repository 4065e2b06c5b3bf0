import { useState } from "react";

import { isKnown, Maybe } from "../../text/numbers";
import { Legend, LegendEntry } from "./Legend";
import "./LineChart.css";
import { Plot } from "./Plot";
import { Axis, Band, Bound, Divider, Series } from "./series";
import { SelectRange } from "./use_drag";

interface Props {
  /** For those who cannot see it; the card or heading above shows the title. */
  title: string;
  series: Series[];
  x: Axis;
  y: Axis;
  bounds?: Bound[];
  bands?: Band[];
  dividers?: Divider[];
  isShort?: boolean;
  /** With it, a drag of the mouse chooses a stretch of the x axis. Offer fields for that too. */
  onSelect?: SelectRange;
}

/** A bound beyond this many times the largest value would flatten the lines, so it is not drawn. */
const FARTHEST_BOUND = 10;

const WIDE_RANGE = 30;

export function hasPoints({ points }: Series): boolean {
  return points.some(({ y }) => isKnown(y));
}

/** Whether a logarithmic axis would show them better, and can. */
export function hasWideRange(values: Maybe[]): boolean {
  const known = values.filter(isKnown);
  const least = known.reduce((low, value) => Math.min(low, value), Infinity);
  return least > 0 && known.some((value) => value >= WIDE_RANGE * least);
}

function isInSight(bound: Bound, series: Series[]): boolean {
  return series.some(({ points }) =>
    points.some((point) => (point[bound.axis] ?? -Infinity) * FARTHEST_BOUND >= bound.value),
  );
}

function annotationEntries(series: Series[], bounds: Bound[], bands: Band[]): LegendEntry[] {
  const boundLabels = bounds.map((bound) =>
    isInSight(bound, series) ? bound.label : `${bound.label} (off the scale)`,
  );
  const kinds = new Map(bands.map(({ label, extent }) => [label, extent]));
  return [
    ...[...new Set(boundLabels)].map((label): LegendEntry => {
      return { label, color: "--text", dash: "dashed" };
    }),
    ...[...kinds].map(([label, extent]): LegendEntry => {
      return { label, color: "--bad", shape: extent === "full" ? "tint" : "strip" };
    }),
  ];
}

/** Lines with their legend. A click on an entry shows that series alone. */
export function LineChart(props: Props): JSX.Element {
  const { title, x, y, bounds = [], bands = [], dividers = [], isShort, onSelect } = props;
  const [chosen, setChosen] = useState<string | null>(null);
  const all = props.series.filter(hasPoints);
  const alone = all.filter(({ label, baselineOf }) => (baselineOf ?? label) === chosen);
  const series = alone.length > 0 ? alone : all;
  const listed = props.series.filter(({ baselineOf }) => !baselineOf);
  const entries = listed.map((each): LegendEntry => {
    if (!hasPoints(each)) return { ...each, label: `${each.label} (no values)` };
    const onClick = (): void => setChosen(each.label === chosen ? null : each.label);
    return { ...each, isChosen: each.label === chosen, isDimmed: !series.includes(each), onClick };
  });
  const inSight = bounds.filter((bound) => isInSight(bound, series));
  const drawing = { series, x, y, bounds: inSight, bands, dividers };
  return (
    <figure className="chart">
      <Plot {...{ title, drawing, isShort, onSelect }} />
      <Legend entries={[...entries, ...annotationEntries(series, bounds, bands)]} />
    </figure>
  );
}
