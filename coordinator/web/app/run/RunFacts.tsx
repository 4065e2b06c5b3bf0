import { isKnown } from "../../text/numbers";
import { duration, utcTime } from "../../text/times";
import { Run } from "../api/runs";
import { RunStatus } from "../controls/RunStatus";
import { addresses } from "../navigation/addresses";

function timeOf({ started_at: start, ended_at: end, has_started: hasStarted }: Run): string {
  const length = hasStarted && isKnown(end) ? `, for ${duration(Math.max(0, end - start))}` : "";
  return `${utcTime(start)} UTC${length}`;
}

function Labels({ labels }: Run): JSX.Element {
  const texts = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  return (
    <>
      {texts.map((label) => (
        <a key={label} className="tag" href={addresses.runs({ label })}>
          {label}
        </a>
      ))}
    </>
  );
}

/** Where the run belongs, and below that what changes as it goes on. */
export function RunFacts({ run }: { run: Run }): JSX.Element {
  const { name, schedule, step } = run;
  return (
    <>
      <span className="run-status">
        <span>
          <RunStatus run={run} />
        </span>
        {timeOf(run)}
        {isKnown(step) && ` · the step at ${step}`}
      </span>
      <span className="run-links">
        {schedule && <a href={addresses.schedule(schedule)}>Its schedule</a>}
        <a href={addresses.history({ name })}>History of this name</a>
        <a href={addresses.runs({ name })}>Runs of this name</a>
        <Labels {...run} />
      </span>
    </>
  );
}
