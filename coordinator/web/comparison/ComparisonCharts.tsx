import { Card } from "../components/Card";
import { hasPoints, LineChart } from "../components/chart/LineChart";
import { Axis, Bound, lookAt, Series, STATISTIC_DASHES } from "../components/chart/series";
import { figure, isKnown, Maybe } from "../text/numbers";
import {
  FigureKey,
  hasFailed,
  isBest,
  isOfPrompts,
  RunSeries,
  seriesOf,
  Step,
  sweptParameter,
  TargetProps,
  titleFor,
  titleOf,
  unitCostOf,
} from "./comparison";

/** An x axis, and where each step lies on it. */
interface Scale {
  axis: Axis;
  place: (step: Step) => number | null;
}

interface ChartProps extends TargetProps {
  title: string;
  series: Series[];
  x: Axis;
  y: string;
  bounds?: Bound[];
  note?: string;
}

const LOAD_TITLES: Record<string, string> = {
  concurrency: "Concurrency",
  rate: "Requests/s offered",
};

/** With more steps than this, their values would overlap on an axis. */
const MOST_TICKS = 10;

/** Steps that span this factor or more, as 1, 2, 4, 8 and 16 do, get a logarithmic axis. */
const LOGARITHMIC_SPAN = 16;

/** Points that are within this share of each other cannot be told apart. */
const SAME_POINT = 0.04;

function scaleOver(all: RunSeries[], title: string, place: Scale["place"]): Scale {
  const values = [...new Set(all.flatMap(({ steps }) => steps.map(place)).filter(isKnown))];
  values.sort((one, other) => one - other);
  const [least = 0, most = 0] = [values.at(0), values.at(-1)];
  if (least > 0 && most >= LOGARITHMIC_SPAN * least) {
    const ticks = values.length <= MOST_TICKS ? values : undefined;
    return { axis: { title, isLogarithmic: true, ticks }, place };
  }
  return { axis: { title, min: 0, isCount: values.every(Number.isInteger) }, place };
}

/** Loads of different kinds have only what they delivered in common. */
function loadScale(props: TargetProps): Scale {
  const all = seriesOf(props);
  if (isOfPrompts(props.comparison)) return scaleOver(all, "Prompt tokens", ({ value }) => value);
  const name = all[0]?.load_name ?? "";
  const title = LOAD_TITLES[name];
  if (title && all.every((series) => series.load_name === name))
    return scaleOver(all, title, ({ load }) => load);
  return { axis: { title: "Requests/s delivered", min: 0 }, place: (step) => step.requests_per_s };
}

function lines(props: TargetProps, place: Scale["place"], key: FigureKey): Series[] {
  return seriesOf(props).map((series) => ({
    ...lookAt(series.run),
    label: titleOf(props.comparison, series.run),
    points: series.steps.flatMap((step) => {
      const x = place(step);
      if (!isKnown(x) || step.outcome === "cut short") return [];
      return { x, y: step[key], isRinged: isBest(series, step), isCrossed: hasFailed(step) };
    }),
  }));
}

function sloBounds(props: TargetProps, key: FigureKey, label: string, axis: "x" | "y"): Bound[] {
  const values = new Set(seriesOf(props).map((series) => series.slo_bounds[key]));
  return [...values]
    .filter(isKnown)
    .map((value) => ({ axis, value, label: `SLO: ${label} ${figure(value)}` }));
}

function ChartCard(props: ChartProps): JSX.Element | null {
  const { series, x, y, bounds, note } = props;
  const title = titleFor(props, props.title);
  if (!series.some(hasPoints)) return null;
  return (
    <Card title={title} isHalf note={note}>
      <LineChart title={title} series={series} x={x} y={{ title: y, min: 0 }} bounds={bounds} />
    </Card>
  );
}

function isNear(one: Maybe, other: Maybe): boolean {
  return isKnown(one) && isKnown(other) && Math.abs(one - other) <= SAME_POINT * other;
}

/** More load on a full server only queues, so later steps often lie on top of the best one. */
function withBestNamed(line: Series, name: string): Series {
  const best = line.points.find(({ isRinged }) => isRinged);
  const points = line.points.map((point) => {
    if (point === best) return { ...point, label: name };
    const coversBest = isNear(point.x, best?.x) && isNear(point.y, best?.y);
    return coversBest ? { ...point, isCrossed: false } : point;
  });
  return { ...line, points };
}

function ThroughputChart(props: TargetProps): JSX.Element {
  const all = seriesOf(props);
  const isPerGpu = all.every(({ steps }) =>
    steps.some((step) => isKnown(step.output_tokens_per_s_per_gpu)),
  );
  const key = isPerGpu ? "output_tokens_per_s_per_gpu" : "output_tokens_per_s";
  const series = lines(props, (step) => step.tokens_per_s_p50, key);
  const marks = sweptParameter(props.comparison)
    ? "A ring marks each best step, with its load, and a cross a step that missed its SLO."
    : "A cross marks a run that missed its SLO.";
  return (
    <ChartCard
      {...props}
      title="Throughput against each user's speed"
      series={series.map((line, index) => withBestNamed(line, figure(all[index]?.best)))}
      x={{ title: "Tokens/s per user (p50)", min: 0 }}
      y={isPerGpu ? "Total output tokens/s per GPU" : "Total output tokens/s"}
      bounds={sloBounds(props, "tokens_per_s_p50", "p50", "x")}
      note={`Up and to the right is better. ${marks}`}
    />
  );
}

/** A plain run has one point, on which no dash would tell two percentiles apart. */
function LatencyChart(props: TargetProps & { metric: "ttft" | "tpot" | "e2e" }): JSX.Element {
  const { metric, comparison } = props;
  const { axis, place } = loadScale(props);
  const statistics = sweptParameter(comparison) ? (["p95", "p50"] as const) : (["p95"] as const);
  const series = statistics.flatMap((statistic) =>
    lines(props, place, `${metric}_${statistic}_ms`).map((line) => ({
      ...line,
      label: `${line.label} ${statistic}`,
      dash: STATISTIC_DASHES[statistic],
      points: statistic === "p95" ? line.points : line.points.map(({ x, y }) => ({ x, y })),
    })),
  );
  const name = metric.toUpperCase();
  const isFromDue = metric !== "tpot" && comparison.counts_from_due;
  return (
    <ChartCard
      {...props}
      title={`${name} against load`}
      series={series}
      x={axis}
      y={isFromDue ? `${name} from when due (ms)` : `${name} (ms)`}
      bounds={statistics.flatMap((each) => sloBounds(props, `${metric}_${each}_ms`, each, "y"))}
      note="Of the successful requests, over all regions. An SLO also counts those that failed."
    />
  );
}

function CostChart(props: TargetProps): JSX.Element | null {
  const { key, tokens } = unitCostOf(props.comparison);
  const priced = seriesOf(props).filter(({ steps }) => steps.some((step) => isKnown(step[key])));
  const [currency, ...others] = new Set(priced.map((series) => series.currency));
  if (others.length > 0) return null;
  const { axis, place } = loadScale(props);
  return (
    <ChartCard
      {...props}
      title="Cost against load"
      series={lines(props, place, key)}
      x={axis}
      y={`${currency ?? "Cost"} per million ${tokens} tokens`}
    />
  );
}

function InputRateChart(props: TargetProps): JSX.Element {
  const { axis, place } = loadScale(props);
  const series = lines(props, place, "inputs_per_s");
  return (
    <ChartCard {...props} title="Throughput against load" series={series} x={axis} y="Inputs/s" />
  );
}

export function ComparisonCharts(props: TargetProps): JSX.Element {
  if (props.comparison.sends_documents)
    return (
      <>
        <InputRateChart {...props} />
        <LatencyChart {...props} metric="e2e" />
        <CostChart {...props} />
      </>
    );
  return (
    <>
      <ThroughputChart {...props} />
      <LatencyChart {...props} metric="ttft" />
      <LatencyChart {...props} metric="tpot" />
      <CostChart {...props} />
    </>
  );
}
