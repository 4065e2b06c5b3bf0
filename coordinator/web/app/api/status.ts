// What is wrong now, as GET /status gives it. The shell asks, and every screen can read the answer.
import { createContext, useContext } from "react";

import { VerdictStatus } from "./runs";
import { Resource } from "./use_resource";

export interface Problem {
  kind: string;
  label: string;
  /** False if something is only not known. */
  is_fault: boolean;
  subject: string;
  schedule: string | null;
  target: string | null;
  region: string | null;
  name: string | null;
  cause: string;
  since: number | null;
  run: number | null;
  alert: "firing" | "pending" | null;
}

export interface CellResult {
  status: VerdictStatus;
  at: number | null;
  run: number | null;
  latency: { metric: "ttft" | "e2e"; count: number; p50_ms: number; p95_ms: number } | null;
  requests: { count: number; failed: number } | null;
  /** The first rule that it missed. */
  miss: { rule: string; value: number | null; bound: number | null; unit: string } | null;
}

/** One target in one region. */
export interface StatusCell {
  target: string;
  region: string;
  /** "ok", or a kind of problem. */
  status: string;
  label: string;
  /** Whether `latest` says how things are now. */
  is_current: boolean;
  latest: CellResult | null;
}

export interface ScheduleStatus {
  name: string;
  when: string;
  cells: StatusCell[];
}

export interface FleetStatus {
  status: "ok" | "failing" | "unknown";
  text: string;
  at: number;
  problems: Problem[];
  /** Those that repeat. */
  schedules: ScheduleStatus[];
}

/** Whether nothing is amiss but that no agent has ever joined, or that no schedule repeats. */
export function lacksOnlySetup({ problems, schedules }: FleetStatus): boolean {
  const isUnset = ({ kind, region }: Problem): boolean =>
    kind === "no_schedule" || (kind === "no_agent" && region === null);
  return schedules.length === 0 && problems.every(isUnset);
}

export const StatusContext = createContext<Resource<FleetStatus>>({});

export function useFleetStatus(): Resource<FleetStatus> {
  return useContext(StatusContext);
}

/** Whether what is on the screen may no longer be true. */
export function isOutOfDate({ error, isOld = false }: Resource<FleetStatus>): boolean {
  return error !== undefined || isOld;
}

/** Unix seconds by the clock of `serve`, which may differ from this browser's. */
export function useServerTime(): number {
  const { data, answeredAt } = useFleetStatus();
  const now = Date.now();
  return data && answeredAt ? data.at + (now - answeredAt) / 1000 : now / 1000;
}
