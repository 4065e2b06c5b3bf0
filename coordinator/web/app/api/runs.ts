// A run, as GET /runs lists it.
import { withQuery } from "./client";

export type VerdictStatus = "ok" | "missed" | "down" | "no_data";

/** Of the last 200 requests to one target from one region. */
export interface ProgressRow {
  region: string;
  target: string;
  ended: number;
  failed: number;
  ttft_p50_ms: number | null;
  ttft_p95_ms: number | null;
  e2e_p50_ms?: number | null;
  e2e_p95_ms?: number | null;
}

export interface Progress {
  fraction: number;
  text: string;
  in_flight: number;
  errors: number;
  rows: ProgressRow[];
  notes: string[];
}

export interface TargetLatency {
  target: string;
  count: number;
  p50: number | null;
  p95: number | null;
}

export interface Run {
  id: number;
  key: string;
  name: string;
  state: "waiting" | "running" | "complete" | "incomplete" | "failed";
  /** Null until it has ended and been judged. */
  status: VerdictStatus | null;
  reason: string | null;
  has_started: boolean;
  started_at: number;
  ended_at: number | null;
  requests: number;
  ok: number;
  /** Their URLs. */
  targets: string[];
  target_names: string[];
  /** The key of its sweep. */
  parent: string | null;
  step: number | null;
  schedule: string | null;
  shared_with: number[];
  progress: Progress | null;
  sweep: { parameter: string; finds_capacity: boolean; steps: number } | null;
  labels: Record<string, string>;
  ttft_ms: TargetLatency[] | null;
  /** In place of TTFT, for embeddings and rerank. */
  e2e_ms?: TargetLatency[] | null;
}

export interface RunList {
  /** Oldest first. */
  runs: Run[];
  names: string[];
  next_before: number | null;
  next_after: number | null;
  /** How many the filter by status left out, because theirs is not known yet. */
  unjudged: number;
  /** With a lower count, that percentile is not to be relied on. */
  samples_needed: Record<"p50" | "p95", number>;
}

/** The path that lists just these runs, or null for none. A run that was removed is left out. */
export function pathOfRuns(ids: number[]): string | null {
  const sorted = [...ids].sort((one, other) => one - other);
  return ids.length > 0 ? withQuery("runs", { ids: sorted.join(","), limit: ids.length }) : null;
}

export function isLive({ state }: Run): boolean {
  return state === "waiting" || state === "running";
}
