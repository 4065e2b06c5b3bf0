import { BreakdownCard } from "./BreakdownCard";
import { ConversationsCard } from "./ConversationsCard";
import { DistributionCard } from "./DistributionCard";
import { Errors } from "./Errors";
import { FigureCards } from "./FigureCards";
import { Findings } from "./Findings";
import { IdleTimeCards } from "./IdleTimeCards";
import { PrefixCacheCard } from "./PrefixCacheCard";
import { Report } from "./report";
import { RequestsCard } from "./RequestsCard";
import { hasRequests, regionsAndTotalsOf, totalsOf } from "./rows";
import { RuleCharts } from "./RuleCharts";
import { SliceCard } from "./SliceCard";
import { SloCard } from "./SloCard";
import { ServerTimelineCard, TimelineCard } from "./TimelineCards";
import { TtftBySliceCard } from "./TtftBySliceCard";

const LATER_SLICES = ["stages", "parts", "turn_ranges", "turns", "lengths", "cache"] as const;

function LaterSlices({ report }: { report: Report }): JSX.Element {
  return (
    <>
      <TtftBySliceCard report={report} dimension="lengths" />
      <TtftBySliceCard report={report} dimension="turns" />
      <TtftBySliceCard report={report} dimension="turn_ranges" />
      {LATER_SLICES.map((dimension) => (
        <SliceCard key={dimension} report={report} dimension={dimension} />
      ))}
    </>
  );
}

interface Props {
  report: Report;
  /** The caller has drawn TimelineCard further up. */
  omitsTimeline?: boolean;
}

/** One run, from the answer down to single requests. One that sent nothing has only findings. */
export function RunView({ report, omitsTimeline = false }: Props): JSX.Element {
  const { summary } = report;
  const totals = totalsOf(summary);
  if (!totals.some(hasRequests)) return <Findings results={summary} />;
  return (
    <>
      <SloCard report={report} />
      <Findings results={summary} />
      <FigureCards report={report} name="region" rows={regionsAndTotalsOf(summary)} />
      <SliceCard report={report} dimension="backends" />
      <ConversationsCard report={report} />
      <PrefixCacheCard report={report} />
      <IdleTimeCards report={report} />
      <RuleCharts report={report} />
      <DistributionCard report={report} />
      <BreakdownCard report={report} />
      {!omitsTimeline && <TimelineCard report={report} />}
      <ServerTimelineCard report={report} />
      <LaterSlices report={report} />
      <RequestsCard report={report} kind="slowest" />
      <Errors rows={totals.map((total) => ({ ...total, label: total.target }))} />
      <RequestsCard report={report} kind="failed" />
    </>
  );
}
