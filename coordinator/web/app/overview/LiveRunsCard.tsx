// The runs that are going or waiting, oldest first, in a box of fixed height. While the pointer or
// the focus is in it, a run that ends keeps its row, so that no Stop button takes another's place.
import { Card } from "../../components/Card";
import { Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { StopButton } from "../controls/StopButton";
import { addresses } from "../navigation/addresses";
import { keepPlaces, missingFrom, useSteadyRuns } from "./use_steady_runs";

const BOX_HEIGHT = 186;
const MOST_ROWS_KEPT = 20;

function keepEnded(shown: Run[], latest: Run[]): Run[] {
  const kept = keepPlaces(shown.slice(0, MOST_ROWS_KEPT), latest);
  return [...kept, ...missingFrom(kept, latest)];
}

function progressText({ state, progress }: Run): string {
  return [state, progress?.text].filter(Boolean).join(": ");
}

function Row({ run, hasEnded }: { run: Run; hasEnded: boolean }): JSX.Element {
  return (
    <li>
      <div>
        <a href={addresses.run(run.id)}>
          #{run.id} {run.name}
        </a>
        {!hasEnded && (
          <progress aria-label={`Progress of run ${run.id}`} value={run.progress?.fraction ?? 0} />
        )}
        <span className="faint">{hasEnded ? "ended" : progressText(run)}</span>
      </div>
      {!hasEnded && <StopButton run={run} />}
    </li>
  );
}

function LiveRuns({ runs }: { runs: Run[] }): JSX.Element {
  const { list, shown } = useSteadyRuns(runs, keepEnded);
  const rows = shown.filter(({ parent }) => !parent);
  return (
    <ul ref={list} className="overview-live" style={{ height: BOX_HEIGHT }}>
      {rows.map((run) => (
        <Row key={run.id} run={run} hasEnded={!runs.some(({ id }) => id === run.id)} />
      ))}
      {rows.length === 0 && <li className="none">No run is going or waiting.</li>}
    </ul>
  );
}

export function LiveRunsCard({ resource }: { resource: Resource<{ runs: Run[] }> }): JSX.Element {
  const count = resource.data?.runs.filter(({ parent }) => !parent).length;
  return (
    <Card title="In progress" actions={<span className="tag">{count ?? "…"}</span>}>
      <Loaded resource={resource} subject="the runs in progress" height={BOX_HEIGHT}>
        {({ runs }) => <LiveRuns runs={runs} />}
      </Loaded>
    </Card>
  );
}
