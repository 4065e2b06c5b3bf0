import { Card } from "../components/Card";
import { Legend } from "../components/chart/Legend";
import { Segment, StackedBar } from "../components/StackedBar";
import { figure, isKnown } from "../text/numbers";
import "./BreakdownCard.css";
import { Report, waitOf } from "./report";
import { regionsOf } from "./rows";
import { Breakdown, BreakdownPart, Group } from "./summary";

const PARTS: BreakdownPart[] = ["network", "queue", "prefill", "unattributed"];

const LEAST_SHOWN_MS = 0.01;

const NO_ESTIMATE: Record<string, string> = {
  few_requests: "it takes 20 answers with token counts",
  one_prompt_length: "it takes prompts of varied length",
  standing_queue: "the queue was hardly ever empty, so it is in the unattributed part",
  few_unqueued_requests: "too few requests are known to have found the queue empty",
  unreported_cache: "the prompts repeat, and the server reports no cached tokens",
};

interface Bar {
  label: string;
  segments: Segment[];
  total: number;
  noEstimate?: string;
}

function isEstimated(breakdown: Breakdown, part: BreakdownPart): boolean {
  return (part === "queue" || part === "prefill") && breakdown[`${part}_source`] === "estimated";
}

function detailOf({ own_setup_ms: own }: Breakdown, part: BreakdownPart): string | undefined {
  const isShown = part === "network" && isKnown(own) && own >= LEAST_SHOWN_MS;
  return isShown ? `of which ttfleet's own ${figure(own)} ms` : undefined;
}

function barOf(label: string, group: Group, breakdown: Breakdown, report: Report): Bar {
  const segments = PARTS.flatMap((part): Segment[] => {
    const value = breakdown[`${part}_ms`];
    const name = isEstimated(breakdown, part) ? `${part} (estimated)` : part;
    const detail = detailOf(breakdown, part);
    return isKnown(value) ? [{ label: name, value, detail, color: `--phase-${part}` }] : [];
  });
  const lag =
    (group[`${waitOf(report, true).key}_ms`].mean ?? 0) -
    (group[`${waitOf(report).key}_ms`].mean ?? 0);
  if (report.is_open_loop)
    segments.unshift({ label: "lag", value: Math.max(0, lag), color: "--phase-lag" });
  const total = segments.reduce((sum, { value }) => sum + value, 0);
  return { label, segments, total, noEstimate: NO_ESTIMATE[breakdown.unknown_reason ?? ""] };
}

function noteOn(bars: Bar[], isOpenLoop: boolean): string {
  const reasons = new Set(bars.flatMap(({ noEstimate }) => noEstimate ?? []));
  return [
    "Means of the answered requests.",
    ...(isOpenLoop ? ["Lag is the wait before a request could be sent."] : []),
    "Unattributed is the server's fixed cost, distance behind a CDN, and what the data cannot tell.",
    ...[...reasons].map((reason) => `No estimate: ${reason}.`),
  ].join(" ");
}

/** Each region's mean wait for a first token or a whole answer, in its parts. */
export function BreakdownCard({ report }: { report: Report }): JSX.Element | null {
  const bars = regionsOf(report.summary).flatMap(({ label, group }) => {
    const breakdown = group?.ttft_breakdown ?? group?.e2e_breakdown;
    return group && breakdown && group.ok > 0 ? [barOf(label, group, breakdown, report)] : [];
  });
  if (bars.length === 0) return null;
  const longest = Math.max(...bars.map(({ total }) => total));
  const parts = new Map(bars.flatMap(({ segments }) => segments.map((each) => [each.color, each])));
  return (
    <Card title="Where the wait goes" isHalf note={noteOn(bars, report.is_open_loop)}>
      {bars.map(({ label, segments, total }) => (
        <div className="breakdown" key={label}>
          <div className="name">
            <span>{label}</span> <strong>{figure(total)} ms</strong>
          </div>
          <StackedBar segments={segments} fullValue={longest} unit="ms" />
        </div>
      ))}
      <Legend entries={[...parts.values()].map((part) => ({ ...part, shape: "block" }))} />
    </Card>
  );
}
