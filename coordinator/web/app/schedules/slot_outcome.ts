// What came of a slot, as a sign, a word and a colour.
import { Slot } from "./schedule";

export interface Outcome {
  sign: string;
  word: string;
  tone: "good" | "bad" | "unknown" | "live";
}

export const OUTCOMES = {
  ok: { sign: "✓", word: "ok", tone: "good" },
  missed: { sign: "✗", word: "SLO missed", tone: "bad" },
  down: { sign: "▼", word: "down", tone: "bad" },
  no_data: { sign: "○", word: "no data", tone: "unknown" },
  incomplete: { sign: "◐", word: "ok, but incomplete", tone: "unknown" },
  unjudged: { sign: "?", word: "no verdict", tone: "unknown" },
  skipped: { sign: "–", word: "skipped", tone: "unknown" },
  waiting: { sign: "◌", word: "waiting", tone: "live" },
  running: { sign: "●", word: "running", tone: "live" },
} as const;

export function outcomeOf({ state, status, incomplete }: Slot): Outcome {
  if (state !== "ran") return OUTCOMES[state];
  return incomplete === null ? OUTCOMES[status ?? "unjudged"] : OUTCOMES.incomplete;
}
