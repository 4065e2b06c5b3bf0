// The screen of one run. Its address holds the run's number, whatever reference led to it.
import { useEffect } from "react";

import { ApiError, NOT_FOUND } from "../api/client";
import { isLive, Run } from "../api/runs";
import { useResource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { navigate, useLocation } from "../navigation/location";
import { Screen } from "../shell/Screen";
import { RunActions } from "./RunActions";
import { RunBody } from "./RunBody";
import { RunFacts } from "./RunFacts";
import "./RunScreen.css";
import { useView } from "./use_view";

const LIVE_EVERY_MS = 1000;

/** A run that has ended may still get late results, or be removed. */
const ENDED_EVERY_MS = 10_000;

const ALL_RUNS = { title: "Runs", address: addresses.runs() };

/** Nothing until the address has the run's number. */
function useSettled(reference: string, run: Run | undefined): Run | undefined {
  const { query } = useLocation();
  const isSettled = String(run?.id) === reference;
  useEffect(() => {
    if (run && !isSettled)
      navigate(addresses.run(run.id, Object.fromEntries(query)), { replaces: true });
  }, [run, isSettled]);
  return isSettled ? run : undefined;
}

/** What `serve` says of a missing run is meant for a terminal. */
function reworded(error: ApiError | undefined): ApiError | undefined {
  if (error?.status !== NOT_FOUND) return error;
  return new ApiError("This server has no such run. It may have been removed.", NOT_FOUND);
}

export function RunScreen({ reference }: { reference: string }): JSX.Element {
  const resource = useResource<Run>(`runs/${encodeURIComponent(reference)}`, {
    everyMs: (latest) => (isLive(latest) ? LIVE_EVERY_MS : ENDED_EVERY_MS),
  });
  const run = useSettled(reference, resource.data);
  const view = useView(run);
  return (
    <Screen
      title={run ? `Run ${run.id}: ${run.name}` : `Run ${reference}`}
      parent={run?.parent ? { title: "Its sweep", address: addresses.run(run.parent) } : ALL_RUNS}
      facts={run && <RunFacts run={run} />}
      actions={run && <RunActions run={run} report={view.data} />}
    >
      <Loaded
        resource={{ data: run, error: reworded(resource.error) }}
        subject={`run ${reference}`}
        isCards
      >
        {(shown) => <RunBody run={shown} view={view} />}
      </Loaded>
    </Screen>
  );
}
