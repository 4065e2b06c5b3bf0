import { Card } from "../components/Card";
import { hasWideRange, LineChart } from "../components/chart/LineChart";
import { Bound, Point, Series } from "../components/chart/series";
import { isKnown, percent } from "../text/numbers";
import { chartedTtft, Report } from "./report";
import { hasRequests, Place, regionsOf } from "./rows";
import { boundsOf, groupByRule, isMissed } from "./slo";
import { failedCount, Results, SloResult, TtftKey } from "./summary";

/** As a multiple of the corner's bound. */
const INTO_CORNER = 1.25;

/** The requests that an outage kept a closed loop's users from making, as its SLO counts them. */
function preventedIn({ target, region }: Place, checks: SloResult[]): number {
  const own = checks.filter(
    (check) => check.region === region && (!target || check.target === target),
  );
  return Math.max(0, ...own.map((check) => (isKnown(check.worst_from_s) ? 0 : check.prevented)));
}

/** The summary's curve is of the answered requests alone, so it is scaled to their share. */
function curveOf(place: Place, key: TtftKey, checks: SloResult[]): Series {
  const { group, label, look } = place;
  const answered = group?.[`${key}_ms`].count ?? 0;
  const wanted = group ? group.ok + failedCount(group) + group.unsent : 0;
  const share = answered / (wanted + preventedIn(place, checks));
  const points = (group?.[`${key}_curve`] ?? []).map(([part, ms]) => ({ x: ms, y: part * share }));
  const never = share < 1 ? ` (${percent(1 - share)} never answered)` : "";
  return { label: label + never, ...look, points };
}

/** A curve that never reaches the top runs on flat, and that of a dead region along the bottom. */
function runOn(points: Point[], [left, right]: [number, number]): Point[] {
  const last = points.at(-1) ?? { x: left, y: 0 };
  if (last.y === 100) return points;
  return [...(points.length > 0 ? points : [last]), { x: right, y: last.y }];
}

/** A curve of the whole run shows neither a mean nor the worst period. */
function isOnCurve({ percentile, worst_from_s: period }: SloResult): boolean {
  return isKnown(percentile) && !isKnown(period);
}

function cornersOf(checks: SloResult[], results: Results): Bound[] {
  return groupByRule(checks.filter(isOnCurve)).flatMap(([, own]) => {
    const y = own[0]?.percentile ?? 100;
    const corner = { y, name: `p${y}` };
    return boundsOf(own, results, "x").map((bound) => ({ ...bound, corner }));
  });
}

/** A curve that missed by failing must run on into the corner, however fast its answers were. */
function timesToReach(checks: SloResult[]): number[] {
  const missed = checks.filter(isOnCurve).filter(isMissed);
  return missed.flatMap(({ bound }) => (isKnown(bound) ? INTO_CORNER * bound : []));
}

function noteOn(checks: SloResult[]): string {
  return [
    "Further left is faster.",
    checks.some(isOnCurve) && "A line that enters an SLO's corner misses it.",
    checks.some((check) => check.prevented > 0 && !isKnown(check.worst_from_s)) &&
      "Requests that an outage kept users from making count as never answered.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** The share of all wanted requests that had their first token within each time. */
export function DistributionCard({ report }: { report: Report }): JSX.Element | null {
  const { summary } = report;
  const { key, name, checks } = chartedTtft(report);
  const curves = regionsOf(summary)
    .filter(hasRequests)
    .map((place) => curveOf(place, key, checks));
  const times = curves.flatMap(({ points }) => points.map(({ x }) => x));
  if (times.length === 0) return null;
  const shown = [...times, ...timesToReach(checks)];
  const isLogarithmic = hasWideRange(shown);
  const edges: [number, number] = [isLogarithmic ? Math.min(...times) : 0, Math.max(...shown)];
  const series = curves.map((curve) => ({ ...curve, points: runOn(curve.points, edges) }));
  const title = `How long people waited for ${report.sends_documents ? "an answer" : "a first token"}`;

  return (
    <Card title={title} isHalf note={noteOn(checks)}>
      <LineChart
        title={title}
        series={series}
        x={{ title: `${name} (ms)`, isLogarithmic }}
        y={{ title: "% of requests answered", max: 100 }}
        bounds={cornersOf(checks, summary)}
      />
    </Card>
  );
}
