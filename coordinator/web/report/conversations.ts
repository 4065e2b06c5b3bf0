// A target's conversations and prefix cache, as docs/cache.md describes their JSON.
import { figure, Maybe } from "../text/numbers";

export interface Spread extends Record<"mean" | "p50" | "p95", Maybe> {
  count: number;
}

export type Measure = "duration_s" | "waiting_s" | "requests" | "tokens_in" | "tokens_out";

export interface ConversationGroup extends Record<Measure, Spread> {
  began: number;
  completed: number;
  failed: Maybe;
  cut_off: number;
  completed_from_middle: number;
  requests_from_warmup: number;
  mean_planned_requests: Maybe;
  favors_short: boolean;
}

export interface CacheShares {
  requests: number;
  cacheable_share: Maybe;
  cached_share: Maybe;
}

export interface CacheUse extends CacheShares {
  input_tokens: number;
}

export interface IdleRow extends CacheShares {
  name: string;
  from_s: number;
  to_s: number;
  mean_input_tokens: Maybe;
  judged: number;
  hit_share: Maybe;
  ttft_ms: Spread;
}

export interface IdleTimes {
  rows: IdleRow[];
  one_in: number;
  shared_tokens: number;
}

export interface ByRegion<Figures> {
  all: Figures;
  regions?: Record<string, Figures>;
}

export interface ConversationResults {
  conversations?: ByRegion<ConversationGroup>;
  prefix_cache?: ByRegion<CacheUse>;
  idle?: IdleTimes;
}

/** Each region by its name, and then all of them unless that would repeat an only one. */
export function regionsAndAll<Figures>(figures?: ByRegion<Figures>): [string, Figures][] {
  if (!figures) return [];
  const regions = Object.entries(figures.regions ?? {});
  return regions.length === 1 ? regions : [...regions, ["all", figures.all]];
}

export const THIN_NOTE = "* Too few samples to rely on this percentile.";

interface SampleNeeds {
  samples_needed: Partial<Record<"p50" | "p95", number>>;
}

export function isThin(needs: SampleNeeds, spread: Spread, statistic: "p50" | "p95"): boolean {
  return spread.count > 0 && spread.count < (needs.samples_needed[statistic] ?? 0);
}

export function percentileText(
  needs: SampleNeeds,
  spread: Spread,
  statistic: "p50" | "p95",
): string {
  return figure(spread[statistic]) + (isThin(needs, spread, statistic) ? "*" : "");
}
