// The runs that are going or waiting, oldest first, in a box of fixed height. While the pointer or
// the focus is in it, a run that ends keeps its row, so that no Stop button takes another's place.
import { Card } from "../../components/Card";
import { Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { StopButton } from "../controls/StopButton";
import { useSteadyRows } from "../controls/use_steady_rows";
import { addresses } from "../navigation/addresses";

const BOX_HEIGHT = 196;
const STEADINESS = { keyOf: ({ id }: Run) => id, appendsAfter: 20 };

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
        <span className="faint">{hasEnded ? "ended" : (run.progress?.text ?? run.state)}</span>
      </div>
      {!hasEnded && <StopButton run={run} />}
    </li>
  );
}

function LiveRuns({ runs }: { runs: Run[] }): JSX.Element {
  const { box, shown } = useSteadyRows(runs, STEADINESS);
  const rows = shown.filter(({ parent }) => !parent);
  return (
    <div ref={box} className="overview-live" style={{ height: BOX_HEIGHT }}>
      {rows.length === 0 && <p>No run is going or waiting.</p>}
      <ul className="overview-list">
        {rows.map((run) => (
          <Row key={run.id} run={run} hasEnded={!runs.some(({ id }) => id === run.id)} />
        ))}
      </ul>
    </div>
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
