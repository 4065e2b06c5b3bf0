// The runs that ended last. Newer ones wait while the pointer or the focus is in the list.
import { Card } from "../../components/Card";
import { Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { RelativeTime } from "../controls/Moment";
import { RunStatus } from "../controls/RunStatus";
import { useSteadyRows } from "../controls/use_steady_rows";
import { addresses } from "../navigation/addresses";

const STEADINESS = { keyOf: ({ id }: Run) => id };

function Row({ run }: { run: Run }): JSX.Element {
  return (
    <li>
      <div>
        <a href={addresses.run(run.id)}>
          #{run.id} {run.name}
        </a>
        <span className="faint">
          <RelativeTime at={run.ended_at ?? run.started_at} />
        </span>
      </div>
      <span>
        <RunStatus run={run} />
      </span>
    </li>
  );
}

function LatestRuns({ runs }: { runs: Run[] }): JSX.Element {
  const { box, shown, hasNewer } = useSteadyRows(runs, STEADINESS);
  if (shown.length === 0) return <p className="note">No run has ended yet.</p>;
  return (
    <div ref={box}>
      <ul className="overview-list">
        {[...shown].reverse().map((run) => (
          <Row key={run.id} run={run} />
        ))}
      </ul>
      <p className="note overview-reserved">{hasNewer && "Leave this list to see newer runs."}</p>
    </div>
  );
}

export function LatestRunsCard({ resource }: { resource: Resource<{ runs: Run[] }> }): JSX.Element {
  return (
    <Card title="Latest runs" actions={<a href={addresses.runs()}>All runs</a>}>
      <Loaded resource={resource} subject="the latest runs">
        {({ runs }) => <LatestRuns runs={runs} />}
      </Loaded>
    </Card>
  );
}
