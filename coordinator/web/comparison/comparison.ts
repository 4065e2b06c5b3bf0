// A comparison's JSON, as far as the page reads it. docs/comparing.md describes it.

export type FigureKey =
  | "output_tokens_per_s"
  | "output_tokens_per_s_per_gpu"
  | "inputs_per_s"
  | "requests_per_s"
  | "goodput_per_s"
  | "tokens_per_s_p50"
  | "ttft_p50_ms"
  | "ttft_p95_ms"
  | "tpot_p50_ms"
  | "tpot_p95_ms"
  | "e2e_p50_ms"
  | "e2e_p95_ms"
  | "errors_percent"
  | "cost_per_million_tokens"
  | "cost_per_million_output";

export interface Run {
  id: number | null;
  name: string;
  started_at: number | null;
  title: string;
  labels: Record<string, string> | null;
  /** What it swept. */
  parameter: string | null;
  slo: string[];
}

export interface Step extends Record<FigureKey, number | null> {
  id: number | null;
  value: number | null;
  load: number | null;
  outcome: string;
}

/** The steps of one target in one run. A plain run has one. */
export interface RunSeries {
  run: number;
  target: string;
  currency: string | null;
  load_name: string | null;
  best: number | null;
  slo_bounds: Partial<Record<FigureKey, number>>;
  steps: Step[];
}

export interface Difference {
  run: number;
  step: number | null;
  target: string;
  region: string;
  before: number | null;
  after: number | null;
  change: number | null;
  change_ci: [number, number] | null;
}

export interface FigureChange extends Difference {
  figure: string;
  title: string;
  verdict: string;
}

export interface RegionChange extends Difference {
  metric: string;
  statistic: string;
  verdict: string;
}

export interface Gate extends Difference {
  rule: string;
  figure?: string;
  passed: boolean;
  reason?: string;
}

export interface Answer {
  target: string;
  outcome: string;
  text: string;
  statements: { label: string; text: string }[];
}

export interface Comparison {
  answers: Answer[];
  runs: Run[];
  warnings: string[];
  /** The runs are of embeddings or rerank. */
  sends_documents: boolean;
  counts_from_due: boolean;
  figures: FigureChange[];
  series: RunSeries[];
  changes: RegionChange[];
  gates: Gate[];
}

/** The part of a comparison that is about one of the baseline's targets. */
export interface TargetProps {
  comparison: Comparison;
  target: string;
}

export function titleOf(comparison: Comparison, run: number): string {
  return comparison.runs[run]?.title ?? "";
}

export function sweptParameter(comparison: Comparison): string | null {
  return comparison.runs[0]?.parameter ?? null;
}

export function isOfPrompts(comparison: Comparison): boolean {
  return sweptParameter(comparison) === "prompt-tokens";
}

/** Where there is no output, all tokens are input. */
export function unitCostOf(comparison: Comparison): { key: FigureKey; tokens: string } {
  return comparison.sends_documents
    ? { key: "cost_per_million_tokens", tokens: "input" }
    : { key: "cost_per_million_output", tokens: "output" };
}

export function seriesOf({ comparison, target }: TargetProps): RunSeries[] {
  return comparison.series.filter((series) => series.target === target);
}

export function isBest(series: RunSeries, step: Step): boolean {
  return series.best !== null && step.value === series.best;
}

export function hasFailed({ outcome }: Step): boolean {
  return outcome === "missed" || outcome === "down";
}

/** A card's title, which names the target if there are several. */
export function titleFor({ comparison, target }: TargetProps, title: string): string {
  return comparison.answers.length > 1 ? `${target}: ${title}` : title;
}
