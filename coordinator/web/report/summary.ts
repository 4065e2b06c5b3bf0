// A summary, as docs/results.md describes its JSON; only what the report reads. What is optional
// does not apply to every run, or may have been left out to keep the page small.
import { Status } from "../components/StatusMark";
import { Maybe } from "../text/numbers";
import { ConversationResults } from "./conversations";

export type VerdictStatus = "ok" | "missed" | "down" | "no_data";

export const STATISTICS = ["p50", "p95", "p99", "max"] as const;
export type Statistic = (typeof STATISTICS)[number];

export interface Stats extends Record<Statistic, Maybe> {
  count: number;
  mean: Maybe;
  p95_ci: [number, number] | null;
}

/** What users wait for first. Embeddings and rerank have no TTFT, so for them it is E2E. */
export type TtftKey = "ttft" | "ttft_from_due" | "e2e" | "e2e_from_due";

export interface TimelinePoint extends Record<`${TtftKey}_${Statistic}_ms`, Maybe> {
  /** The period's middle. */
  at_s: number;
  width_s: Maybe;
  requests_per_s: Maybe;
  errors_per_s: Maybe;
  unsent_per_s: Maybe;
  inputs_per_s?: Maybe;
  output_tokens_per_s: Maybe;
  in_flight: Maybe;
  waiting: Maybe;
  stalled: Maybe;
}

export type BreakdownPart = "network" | "queue" | "prefill" | "unattributed";

export interface Breakdown extends Record<`${BreakdownPart}_ms`, Maybe> {
  own_setup_ms: Maybe;
  queue_source: string | null;
  prefill_source: string | null;
  unknown_reason: string | null;
}

export type Curve = [percent: number, value: number][];

export type MetricKey = `${TtftKey}_ms` | "tpot_ms" | "itl_ms" | "tokens_per_s" | "input_tokens";

export interface Group extends Record<MetricKey, Stats> {
  requests: number;
  ok: number;
  cancelled: number;
  unsent: number;
  error_examples: Record<string, { count: number; message: string }>;
  bad_answers: { checked: number; share: Maybe };
  requests_per_s: Maybe;
  goodput_per_s: Maybe;
  inputs_per_s: Maybe;
  input_tokens_per_s: Maybe;
  output_tokens_per_s: Maybe;
  cached_share: Maybe;
  cost: Maybe;
  cost_per_request: Maybe;
  cost_per_million_output: Maybe;
  cost_per_million_tokens: Maybe;
  currency: string | null;
  ttft_breakdown?: Breakdown;
  ttft_curve?: Curve;
  ttft_from_due_curve?: Curve;
  e2e_breakdown?: Breakdown;
  e2e_curve?: Curve;
  e2e_from_due_curve?: Curve;
  timeline?: TimelinePoint[];
  outages?: { count: number; total_s: number; longest: { from_s: number; duration_s: number }[] };
}

export interface ServerPoint {
  at_s: number;
  waiting: Maybe;
  running: Maybe;
  cache_use: Maybe;
  ttft_ms: Maybe;
}

export interface ServerMetrics {
  timeline?: ServerPoint[];
  pages?: { url: string; timeline?: ServerPoint[] | null }[];
}

export type Dimension =
  "regions" | "backends" | "stages" | "parts" | "turns" | "turn_ranges" | "lengths" | "cache";

/** A measure is null unless the backend stands out in it. */
export type BackendOutlier = Record<
  "ttft_ms" | "tpot_ms" | "e2e_ms" | "failed_share",
  object | null
>;

export interface TargetGroups
  extends Partial<Record<Dimension, Record<string, Group>>>, ConversationResults {
  all?: Group;
  server_metrics?: ServerMetrics | null;
  slow_backends?: Record<string, BackendOutlier>;
  overloaded_backends?: Record<string, BackendOutlier>;
  stopped_backends?: Record<string, unknown>;
  /** Only in a step of a sweep. */
  outcome?: Status;
}

export interface SloResult {
  rule: string;
  target: string;
  region: string;
  metric: string | null;
  percentile: Maybe;
  bound: Maybe;
  value: Maybe;
  unit: string;
  outcome: Status;
  why_no_value?: string;
  worst_from_s?: number;
  prevented: number;
  curve?: Curve;
  usual?: { text: string };
}

export interface Phase {
  name: string;
  title: string;
  /** Since the request was due. */
  from_ms: number;
  ms: number;
}

export interface RequestRecord {
  request_id: string;
  target: string;
  region: string;
  backend: string | null;
  stage: Maybe;
  turn: Maybe;
  start: number;
  status: string;
  http_status: Maybe;
  error: string | null;
  lag_ms: Maybe;
  ttft_ms: Maybe;
  e2e_ms: Maybe;
  itl_max_ms: Maybe;
  input_tokens: Maybe;
  phases: Phase[];
}

/** Of a run, or of one step of a sweep. An only target's groups stand at the top level. */
export interface Results extends TargetGroups {
  verdict: { cells?: { target: string; region: string; status: VerdictStatus }[] };
  targets?: Record<string, TargetGroups>;
  slo?: SloResult[];
  findings?: { code: string; text: string }[];
  slowest?: RequestRecord[];
  failed?: RequestRecord[];
}

export interface Step extends Results {
  id: number;
  value: number;
  state: string;
  is_conclusive: boolean;
}

export interface Sweep {
  parameter: string;
  steps?: Step[];
}

export interface Summary extends Results {
  run: {
    id: number;
    name: string;
    state: string;
    started_at: Maybe;
    /** The window, in seconds since the start. */
    from_s?: Maybe;
    to_s?: Maybe;
    labels?: Record<string, string> | null;
    spec?: unknown;
  };
  sweep?: Sweep;
}

/** Of a run or a step: its figures and its verdict may still change. */
export function isStillGoing({ state }: { state: string }): boolean {
  return state === "waiting" || state === "running";
}

/** Those that were sent and did not succeed, apart from those that their user left. */
export function failedCount(group: Group): number {
  return group.requests - group.ok - group.cancelled;
}
