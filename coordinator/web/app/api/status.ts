// What is wrong now, as GET /status gives it. The shell asks, and every screen can read the answer.
import { createContext, useContext } from "react";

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

export interface FleetStatus {
  status: "ok" | "failing" | "unknown";
  text: string;
  at: number;
  problems: Problem[];
}

export const StatusContext = createContext<Resource<FleetStatus>>({});

export function useFleetStatus(): Resource<FleetStatus> {
  return useContext(StatusContext);
}

/** Unix seconds by the clock of `serve`, which may differ from this browser's. */
export function useServerTime(): number {
  const { data, answeredAt } = useFleetStatus();
  const now = Date.now();
  return data && answeredAt ? data.at + (now - answeredAt) / 1000 : now / 1000;
}
