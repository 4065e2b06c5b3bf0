// The runs of a comparison, each with its own verdict, and the choice of the baseline.
import { isLive, Run } from "../api/runs";
import { RunStatus } from "../controls/RunStatus";
import { Select } from "../controls/Select";
import { addresses } from "../navigation/addresses";
import { navigate } from "../navigation/location";
import "./ComparedRuns.css";
import { kindOf, labelsOf } from "./run_text";

/** The answer may call a run by its labels. */
function describe(run: Run): string {
  return [kindOf(run), ...labelsOf(run)].filter(Boolean).join(" · ");
}

function BaselineChoice({ runs }: { runs: Run[] }): JSX.Element {
  const byNumber = [...runs].sort((one, other) => one.id - other.id);
  const choose = (baseline: number): void => {
    const others = runs.map(({ id }) => id).filter((id) => id !== baseline);
    navigate(addresses.comparison([baseline, ...others]));
  };
  return (
    <Select
      label="Baseline"
      options={byNumber.map(({ id, name }) => [String(id), `#${id} ${name}`])}
      value={String(runs[0]?.id)}
      onChange={(id) => choose(Number(id))}
    />
  );
}

/** The first is the baseline. */
export function ComparedRuns({ runs }: { runs: Run[] }): JSX.Element {
  return (
    <section className="compared-runs" aria-label="Compared runs">
      <ol>
        {runs.map((run) => (
          <li key={run.id}>
            <a href={addresses.run(run.id)}>
              #{run.id} {run.name}
            </a>
            <div>
              <RunStatus run={run} /> <small className="faint">{describe(run)}</small>
            </div>
          </li>
        ))}
      </ol>
      <BaselineChoice runs={runs} />
      {runs.some(isLive) && (
        <p className="note">A run is still going. The comparison is made again when it ends.</p>
      )}
    </section>
  );
}
