import { Fragment, memo } from "react";

import { hasWideRange, LineChart } from "../../components/chart/LineChart";
import { Axis, Band, Point, Series } from "../../components/chart/series";
import { FAILING_PERCENT, isFailing } from "../../history/heat_scale";
import { HistoryCell } from "../../history/history";
import { measureTitle } from "../../history/history_text";
import { isKnown } from "../../text/numbers";
import { EmptyState } from "../controls/EmptyState";
import { noteDividers, timeAxis } from "./time_axis";
import { cellsOf, splitByTarget, Trend, TrendLine } from "./trend";

type PointOf = (cell: HistoryCell) => Omit<Point, "x">;

const FAILURES_TITLE = "Errors (%)";

/** A point stands in the middle of its period. */
function seriesOf({ lines, periods }: Trend, current: PointOf, earlier: PointOf): Series[] {
  const points = (line: TrendLine, week: "current" | "earlier", pointOf: PointOf): Point[] =>
    cellsOf(line, week, periods).map((cell, index) => ({
      x: periods.from + (index + 0.5) * periods.lengthS,
      ...(cell ? pointOf(cell) : { y: null }),
    }));
  const baselines = lines
    .filter((line) => line.earlier)
    .map((line) => ({
      label: `${line.label}, a week earlier`,
      baselineOf: line.label,
      color: line.look.color,
      points: points(line, "earlier", earlier),
    }));
  return [
    ...lines.map((line) => ({
      label: line.label,
      ...line.look,
      points: points(line, "current", current),
    })),
    ...baselines,
  ];
}

/** Such a period has no figure, and must not pass for one in which nothing ran. */
function outages({ lines, periods }: Trend): Band[] {
  return lines.flatMap((line) =>
    cellsOf(line, "current", periods).flatMap((cell, index): Band[] => {
      if (!cell || cell.failed === 0 || cell.failed < cell.requests) return [];
      const from = periods.from + index * periods.lengthS;
      const label = "all of a region's requests failed";
      return [{ from, to: from + periods.lengthS, label, extent: "full" }];
    }),
  );
}

function Key({ series, isByDay }: { series: Series[]; isByDay: boolean }): JSX.Element {
  const points = series.flatMap((each) => each.points).filter(({ y }) => y !== null);
  return (
    <ul className="history-key">
      {series.some(({ baselineOf }) => baselineOf) && <li>Faint lines are a week earlier</li>}
      {points.some(({ isHollow }) => isHollow) && (
        <li>○ too few requests for this percentile{isByDay && ", or only part of a day"}</li>
      )}
      {points.some(({ isCrossed }) => isCrossed) && (
        <li>
          <span className="cross">✕</span> {FAILING_PERCENT}% or more failed, or a run was down
        </li>
      )}
    </ul>
  );
}

/** A part of a day lacks its other hours, and so may be far from the whole day's figure. */
function measureSeries(trend: Trend): Series[] {
  const { by, metric } = trend.history;
  const plain: PointOf = (cell) => ({
    y: cell.value,
    isHollow: cell.is_thin || (by === "day" && cell.is_partial),
  });
  const crossed: PointOf = (cell) => ({ ...plain(cell), isCrossed: isFailing(cell) });
  return seriesOf(trend, metric === "errors" ? plain : crossed, plain);
}

/** Ends for the y axis that hold every value, so that several charts can have one scale. */
function sharedEnds(values: number[], isLogarithmic: boolean): Pick<Axis, "min" | "max"> {
  const powerBelow = (value: number): number => 10 ** Math.floor(Math.log10(value));
  const low = values.reduce((least, value) => Math.min(least, value));
  const high = values.reduce((most, value) => Math.max(most, value)) || 1;
  const step = powerBelow(high) / (isLogarithmic || high >= 4 * powerBelow(high) ? 1 : 2);
  return { min: isLogarithmic ? powerBelow(low) : 0, max: Math.ceil(high / step) * step };
}

function MeasureChart({ trend, title, y }: { trend: Trend; title: string; y: Axis }): JSX.Element {
  const { history, periods } = trend;
  return (
    <LineChart
      title={title}
      series={measureSeries(trend)}
      x={timeAxis(periods)}
      y={y}
      bands={outages(trend)}
      dividers={noteDividers(history.notes, periods)}
    />
  );
}

/** One chart, or one for each target on the same scale. */
function Charts({ trend, values }: { trend: Trend; values: number[] }): JSX.Element {
  const title = measureTitle(trend.history);
  const isLogarithmic = hasWideRange(values);
  const parts = splitByTarget(trend);
  if (parts.length === 0)
    return <MeasureChart {...{ trend, title }} y={{ title, isLogarithmic }} />;
  const y = { title, isLogarithmic, ...sharedEnds(values, isLogarithmic) };
  const charts = parts.map(([target, part]) => (
    <Fragment key={target}>
      <h3>{target}</h3>
      <MeasureChart trend={part} title={`${target}: ${title}`} y={y} />
    </Fragment>
  ));
  return <>{charts}</>;
}

export const MeasureCharts = memo(({ trend }: { trend: Trend }): JSX.Element => {
  const { history } = trend;
  const series = measureSeries(trend);
  const values = series.flatMap(({ points }) => points.map(({ y }) => y)).filter(isKnown);
  if (values.length === 0) {
    return (
      <EmptyState title={`No ${history.title} in this time`}>
        No request both succeeded and had this metric.
      </EmptyState>
    );
  }
  return (
    <>
      <Charts trend={trend} values={values} />
      <Key series={series} isByDay={history.by === "day"} />
    </>
  );
});

/** Percentiles leave failed requests out, so these are drawn under them. */
export const FailuresChart = memo(({ trend }: { trend: Trend }): JSX.Element | null => {
  const lines = trend.lines.filter(
    ({ current, earlier }) => current?.all.failed || earlier?.all.failed,
  );
  if (trend.history.metric === "errors" || lines.length === 0) return null;
  const pointOf: PointOf = (cell) => ({ y: cell.error_percent });
  return (
    <>
      <h3>Where requests failed</h3>
      <LineChart
        title={FAILURES_TITLE}
        series={seriesOf({ ...trend, lines }, pointOf, pointOf)}
        x={timeAxis(trend.periods)}
        y={{ title: FAILURES_TITLE }}
        isShort
      />
    </>
  );
});
