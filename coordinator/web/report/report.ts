// What the report is drawn from; coordinator/report/report_page_data.c makes it.
import { Tone } from "../components/VerdictBanner";
import { counted, figure } from "../text/numbers";
import { totalsOf } from "./rows";
import { SloResult, Statistic, Summary, TtftKey } from "./summary";

export interface Stage {
  from_s: number;
  /** A rate in an open loop, else a number of users. It ramps from the first to the second. */
  first_load: number;
  load: number;
}

export interface Report {
  summary: Summary;
  headline: string;
  detail: string;
  tone: Tone;
  is_simulated: boolean;
  is_open_loop: boolean;
  /** It asks for embeddings or rankings, so it has no TTFT and no output tokens. */
  sends_documents: boolean;
  /** Empty if there is only one. */
  stages: Stage[];
  /** A percentile of fewer samples is thin. */
  samples_needed: Partial<Record<Statistic, number>>;
  /** How it was measured. */
  heading: { label: string; text: string }[];
  /** The keys that the summary lacks, to keep the page small. */
  omitted: string[];
}

/** "8/s", or "2 to 16 users". */
export function stageLoad({ first_load: first, load }: Stage, report: Report): string {
  const ramp = first === load ? "" : `${figure(first)} to `;
  return ramp + (report.is_open_loop ? `${figure(load)}/s` : counted(load, "user"));
}

interface Ttft {
  key: TtftKey;
  name: string;
}

const FROM_START: Ttft = { key: "ttft", name: "TTFT" };
const FROM_DUE: Ttft = { key: "ttft_from_due", name: "TTFT from due" };
const WHOLE_FROM_START: Ttft = { key: "e2e", name: "E2E" };
const WHOLE_FROM_DUE: Ttft = { key: "e2e_from_due", name: "E2E from due" };

/** What users wait for first: TTFT, or E2E where answers come whole. */
export function waitOf(report: Report, isFromDue = false): Ttft {
  if (report.sends_documents) return isFromDue ? WHOLE_FROM_DUE : WHOLE_FROM_START;
  return isFromDue ? FROM_DUE : FROM_START;
}

/** The wait that an SLO judges: in an open loop, that from when the request was due. */
export function judgedTtft(report: Report): Ttft {
  return waitOf(report, report.is_open_loop);
}

export function isOnWait({ metric }: SloResult, report: Report): boolean {
  return metric === waitOf(report).key || metric === waitOf(report, true).key;
}

/**
 * The TTFT for a distribution or a timeline, and the SLO results that may be drawn against it.
 * An older `serve` has neither from the due time, and the bounds would mislead beside the other.
 */
export function chartedTtft(report: Report): Ttft & { checks: SloResult[] } {
  const lacksFromDue = totalsOf(report.summary).some(
    ({ group }) => group?.ttft_curve?.length && group.ttft_from_due_curve?.length === 0,
  );
  if (report.is_open_loop && lacksFromDue) {
    return { key: "ttft", name: "TTFT without the wait to be sent", checks: [] };
  }
  const checks = (report.summary.slo ?? []).filter((check) => isOnWait(check, report));
  return { ...judgedTtft(report), checks };
}
