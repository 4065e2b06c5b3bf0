// A schedule and its slots, as GET /schedules gives them.
import { VerdictStatus } from "../api/runs";

export interface Slot {
  due_at: number;
  state: "waiting" | "running" | "ran" | "skipped";
  by_hand: boolean;
  /** How many slots it stands for, of which it is the latest. */
  count: number;
  run: number | null;
  /** Why. */
  skipped: string | null;
  /** Of its run's verdict. */
  status: VerdictStatus | null;
  /** Why its run, though ok, fell short. */
  incomplete: string | null;
}

export interface Schedule {
  name: string;
  source: "api" | "file";
  state: "active" | "paused" | "ended" | "spent" | "broken";
  problem: string | null;
  when: string;
  timezone: string;
  next_at: number | null;
  paused_until: number | null;
  budget: { tokens: number | null; cost: number | null };
  spent: { tokens: number; cost: number | null };
  currency: string | null;
  runs: number;
  skips: number;
  /** Oldest first. */
  slots: Slot[];
  next_before: number | null;
}

/** Its path in the API. */
export function schedulePath(name: string): string {
  return `schedules/${encodeURIComponent(name)}`;
}

/** A run that was booked for a set time has a schedule named NAME@TIME. */
export function runNameOf({ name }: Schedule): string {
  return name.replace(/@.*/, "");
}
