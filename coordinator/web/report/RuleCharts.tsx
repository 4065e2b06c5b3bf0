import { Card } from "../components/Card";
import { hasWideRange, LineChart } from "../components/chart/LineChart";
import { Band } from "../components/chart/series";
import { isKnown } from "../text/numbers";
import { isOnWait, Report } from "./report";
import { missesWithoutLine, percentileName, ruleLines } from "./rule_lines";
import { boundsOf, groupByRule, isMissed, sloPlace } from "./slo";
import { Results, SloResult } from "./summary";

interface Props {
  report: Report;
  rule: string;
  checks: SloResult[];
}

/** Where there are two, the second is for an open loop. */
const AXIS_TITLES: Record<string, [string, string?]> = {
  ttft: ["TTFT (ms)", "TTFT from due (ms)"],
  ttft_from_due: ["TTFT from due (ms)"],
  ttfa: ["first answer token (ms)", "first answer token from due (ms)"],
  tpot: ["TPOT (ms)"],
  itl: ["ITL (ms)"],
  e2e: ["E2E (ms)", "E2E from due (ms)"],
  e2e_from_due: ["E2E from due (ms)"],
  tokens_per_s: ["tokens/s per user"],
  lag: ["lag (ms)"],
  input_tokens: ["input tokens"],
  output_tokens: ["output tokens"],
};

function axisTitle(metric: string, isOpenLoop: boolean): string {
  const [plain, fromDue] = AXIS_TITLES[metric] ?? [metric];
  return isOpenLoop && fromDue ? fromDue : plain;
}

function endsEarly({ curve = [] }: SloResult): boolean {
  return curve.length > 0 && (curve[0]?.[0] !== 0 || curve.at(-1)?.[0] !== 100);
}

function noteOn(checks: SloResult[]): string {
  return [
    checks.some(({ worst_from_s: period }) => isKnown(period)) &&
      "Each line is of its worst period, or of the first in which the rule had no value.",
    checks.some(({ outcome }) => outcome === "ok") && "A ring marks a value that met the rule.",
    checks.some((check) => isMissed(check) && !missesWithoutLine(check)) &&
      "A red cross marks a miss.",
    checks.some(endsEarly) && "A line ends where the requests that count as infinitely slow begin.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** Without these, a chart would show only the places that did well. */
function bandsForMissingLines(checks: SloResult[], results: Results): Band[] {
  return checks.filter(missesWithoutLine).map((check) => {
    const label = `${sloPlace(check, results)} missed with no value at all`;
    return { from: 0, to: 100, label, extent: "top" };
  });
}

function RuleChart({ report, rule, checks }: Props): JSX.Element {
  const { summary } = report;
  const title = `${rule}, as judged`;
  const percentile = checks[0]?.percentile ?? 0;
  const series = ruleLines(checks, percentile, summary);
  const bounds = boundsOf(checks, summary, "y");
  const values = series.flatMap(({ points }) => points.map(({ y }) => y));
  const isLogarithmic = hasWideRange(values) && bounds.every(({ value }) => value > 0);
  return (
    <Card title={title} isHalf note={noteOn(checks)}>
      <LineChart
        title={title}
        series={series}
        x={{ title: "percentile", min: 0, max: 100 }}
        y={{ title: axisTitle(checks[0]?.metric ?? "", report.is_open_loop), isLogarithmic }}
        bounds={bounds}
        bands={bandsForMissingLines(checks, summary)}
        dividers={[{ x: percentile, label: percentileName(percentile) }]}
      />
    </Card>
  );
}

/** Rules on the wait of the whole run share DistributionCard instead. */
function needsChart(check: SloResult, report: Report): boolean {
  const isOnDistribution = isOnWait(check, report) && !isKnown(check.worst_from_s);
  const isJudged = check.outcome === "ok" || isMissed(check);
  return isKnown(check.percentile) && isJudged && !isOnDistribution;
}

/** The distribution that each rule on a percentile judged. */
export function RuleCharts({ report }: { report: Report }): JSX.Element | null {
  if (report.omitted.includes("curve")) return null;
  const rules = groupByRule(report.summary.slo ?? []);
  return (
    <>
      {rules
        .filter(([, checks]) => checks.some((check) => needsChart(check, report)))
        .map(([rule, checks]) => (
          <RuleChart key={rule} report={report} rule={rule} checks={checks} />
        ))}
    </>
  );
}
