// Keeps a run's report up to date, at a small cost to `serve`.
import { useEffect, useRef } from "react";

import { Report } from "../../report/report";
import { isStillGoing } from "../../report/summary";
import { withQuery } from "../api/client";
import { isLive, Run } from "../api/runs";
import { refreshAll, Resource, useResource } from "../api/use_resource";
import { useWindow } from "./window";

/** As GET /runs/RUN/view gives it. */
export interface View extends Report {
  took_ms: number;
  cpu_ms: number;
}

/** For a request that reads all of a run's records, and may wait for its turn. */
export const REPORT_TIMEOUT_MS = 600_000;

const LEAST_PAUSE_MS = 2000;

/** The first keeps a watcher's load small however long the run grows. The second spares a busy machine. */
const PAUSE_PER_CPU_TIME = 20;
const PAUSE_PER_TIME_TAKEN = 3;

/** Nothing once the run has ended. */
export function pauseAfter({ summary, took_ms: tookMs, cpu_ms: cpuMs }: View): number | undefined {
  if (!isStillGoing(summary.run)) return undefined;
  return Math.max(LEAST_PAUSE_MS, PAUSE_PER_CPU_TIME * cpuMs, PAUSE_PER_TIME_TAKEN * tookMs);
}

/** The run's end, or results that come after it, do not wait for the pause. */
function useRefreshAtEnd(run: Run | undefined): void {
  const ending = run && (isLive(run) ? "" : `${run.state} ${run.requests}`);
  const seen = useRef(ending);
  useEffect(() => {
    const hasChanged = ending && seen.current !== undefined && ending !== seen.current;
    if (hasChanged) refreshAll();
    seen.current = ending;
  }, [ending]);
}

export function useView(run: Run | undefined): Resource<View> {
  const cut = useWindow();
  const path = run ? withQuery(`runs/${run.id}/view`, { ...cut }) : null;
  useRefreshAtEnd(run);
  return useResource<View>(path, { everyMs: pauseAfter, timeoutMs: REPORT_TIMEOUT_MS });
}
