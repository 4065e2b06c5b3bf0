import { Card } from "../components/Card";
import { hasPoints, hasWideRange, LineChart } from "../components/chart/LineChart";
import { Axis, Bound, Point, Series } from "../components/chart/series";
import { isKnown } from "../text/numbers";
import { isOnWait, judgedTtft, Report } from "./report";
import { hasFailed, Place, regionsOf } from "./rows";
import { boundsOf, groupByRule, isMissed, sloPlace } from "./slo";
import { StepRow } from "./steps";
import { SloResult, Step } from "./summary";

interface Props {
  report: Report;
  parameter: string;
  steps: Step[];
  rows: StepRow[];
}

interface Chart {
  title: string;
  series: Series[];
  x: Axis;
  yTitle: string;
  bounds?: Bound[];
}

/** One series for each label, in the look of the first place that has it. */
function collect(entries: { label: string; place: Place; point: Point }[]): Series[] {
  const series = new Map<string, Series>();
  for (const { label, place, point } of entries) {
    const own = series.get(label) ?? { label, marker: "circle", ...place.look, points: [] };
    own.points.push(point);
    series.set(label, own);
  }
  return [...series.values()];
}

function byRegion(
  steps: Step[],
  pointOf: (step: Step, place: Place) => Omit<Point, "x">,
): Series[] {
  return collect(
    steps.flatMap((step) =>
      regionsOf(step).map((place) => {
        return { label: place.label, place, point: { x: step.value, ...pointOf(step, place) } };
      }),
    ),
  );
}

function stepAxis({ parameter, steps }: Props): Axis {
  const ticks = steps.map(({ value }) => value);
  return { title: parameter, ticks, isLogarithmic: hasWideRange(ticks) };
}

function tradeOffChart({ report, rows }: Props): Chart {
  const { key, name } = judgedTtft(report);
  const entries = rows.flatMap((row) => {
    const x = report.sends_documents ? row.group?.inputs_per_s : row.group?.output_tokens_per_s;
    if (!isKnown(x)) return [];
    const y = row.group?.[`${key}_ms`].p95;
    const point = { x, y, isCrossed: hasFailed(row), label: String(row.step.value) };
    return { label: row.target || "all regions", place: row, point };
  });
  const x = { title: report.sends_documents ? "inputs/s" : "output tokens/s" };
  return {
    title: "Latency against throughput",
    series: collect(entries),
    x,
    yTitle: `${name} p95 (ms)`,
  };
}

function latencyChart(props: Props): Chart {
  const { key, name } = judgedTtft(props.report);
  const series = byRegion(props.steps, (_, { group }) => ({ y: group?.[`${key}_ms`].p95 }));
  const title = `Latency by ${props.parameter}`;
  return { title, series, x: stepAxis(props), yTitle: `${name} p95 (ms)` };
}

/** The very values that the rule was judged by. */
function ruleChart(props: Props, rule: string, checks: SloResult[]): Chart {
  const series = byRegion(props.steps, (step, { label }) => {
    const check = step.slo?.find((each) => each.rule === rule && sloPlace(each, step) === label);
    return { y: check?.value, isCrossed: check && isMissed(check) };
  });
  const bounds = props.steps.slice(0, 1).flatMap((step) => boundsOf(checks, step, "y"));
  const yTitle = `as judged (${checks[0]?.unit || "tokens"})`;
  return { title: `${rule}, by ${props.parameter}`, series, x: stepAxis(props), yTitle, bounds };
}

function ChartCard({ title, series, x, yTitle, bounds }: Chart): JSX.Element {
  const points = series.flatMap((each) => each.points);
  const y = { title: yTitle, isLogarithmic: hasWideRange(points.map((point) => point.y)) };
  const crossed = points.filter(({ isCrossed }) => isCrossed);
  const notes = [
    crossed.some((point) => isKnown(point.y)) && "A red cross marks a miss.",
    crossed.some((point) => !isKnown(point.y)) && "A miss with no value has no point.",
  ];
  return (
    <Card title={title} isHalf note={notes.filter(Boolean).join(" ")}>
      <LineChart {...{ title, series, x, y, bounds }} />
    </Card>
  );
}

/** Latency against throughput, and each SLO rule against the swept parameter. */
export function SweepCharts(props: Props): JSX.Element {
  const checks = props.steps.flatMap(({ slo }) => slo ?? []);
  const charts = [
    tradeOffChart(props),
    ...(checks.some((check) => isOnWait(check, props.report)) ? [] : [latencyChart(props)]),
    ...groupByRule(checks).map(([rule, own]) => ruleChart(props, rule, own)),
  ];
  return (
    <>
      {charts.map(
        (chart) => chart.series.some(hasPoints) && <ChartCard key={chart.title} {...chart} />,
      )}
    </>
  );
}
