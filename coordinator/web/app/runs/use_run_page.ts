// One page of runs that keeps its rows. Each is renewed in place, and others wait to be asked for.
import { useState } from "react";

import { ApiError } from "../api/client";
import { isLive, pathOfRuns, Run, RunList } from "../api/runs";
import { Resource, useResource } from "../api/use_resource";

export interface Row extends Run {
  /** It has left the store since the page was opened. */
  isRemoved: boolean;
}

export interface RunPage extends Omit<RunList, "runs" | "names"> {
  /** Newest first. */
  rows: Row[];
  /** The runs that the page would gain if it were opened now. */
  arrivals: Run[];
  /** More have arrived than one page holds. */
  hasFurtherArrivals: boolean;
  showArrivals: () => void;
}

/** As many as the `ids` of GET /runs takes, by which the rows are renewed. */
const MOST_ROWS = 200;
const TOO_MANY_ROWS = new ApiError(`limit: a page holds at most ${MOST_ROWS} runs`, 400);

const LIST_EVERY_MS = 3000;
const LIVE_ROWS_EVERY_MS = 1000;
const ENDED_ROWS_EVERY_MS = 5000;

function pauseForRows({ runs }: RunList): number {
  return runs.some(isLive) ? LIVE_ROWS_EVERY_MS : ENDED_ROWS_EVERY_MS;
}

/** The path's first answer with any runs, until the returned function takes the latest. */
function useHeldList(path: string, latest?: RunList): [RunList | undefined, () => void] {
  const [held, setHeld] = useState({ path, list: latest });
  const holdLatest = (): void => setHeld({ path, list: latest });
  const hasRows = held.path === path && held.list !== undefined && held.list.runs.length > 0;
  if (!hasRows && (held.path !== path || held.list !== latest)) holdLatest();
  return [hasRows ? held.list : latest, holdLatest];
}

function rowsOf(held: RunList, renewed?: RunList): Row[] {
  const rows = held.runs.map((run) => {
    const current = (renewed ?? held).runs.find(({ id }) => id === run.id);
    return { ...(current ?? run), isRemoved: !current };
  });
  return rows.reverse();
}

/** A run of the older page that only moved up, as others left the filter, is no arrival. */
function arrivalsIn(latest: RunList, held: RunList): Run[] {
  const shown = new Set(held.runs.map(({ id }) => id));
  return latest.runs.filter(({ id }) => !shown.has(id) && id >= (held.next_before ?? 0));
}

export function useRunPage(path: string): Resource<RunPage> {
  const { data: latest, error } = useResource<RunList>(path, { everyMs: LIST_EVERY_MS });
  const [held, showArrivals] = useHeldList(path, latest);
  const rowsPath = pathOfRuns(held?.runs.map(({ id }) => id) ?? []);
  const renewed = useResource<RunList>(rowsPath, { everyMs: pauseForRows });
  if (!held || !latest) return { error };
  if (held.runs.length > MOST_ROWS) return { error: TOO_MANY_ROWS };
  const arrivals = arrivalsIn(latest, held);
  const newestId = held.runs.at(-1)?.id ?? 0;
  const page = {
    rows: rowsOf(held, renewed.data),
    arrivals,
    hasFurtherArrivals: arrivals.length > 0 && (latest.next_before ?? 0) > newestId + 1,
    showArrivals,
    next_before: held.next_before,
    next_after: latest.next_after === null ? null : newestId || latest.next_after,
    unjudged: latest.unjudged,
    samples_needed: latest.samples_needed,
  };
  return { data: page, error: error ?? renewed.error };
}
