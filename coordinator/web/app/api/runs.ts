// A run, as GET /runs lists it.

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
  targets: string[];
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

export function isLive({ state }: Run): boolean {
  return state === "waiting" || state === "running";
}
