// Problems, each with its cause, its age, its alert and the way to what it is about.
import { StatusMark } from "../../components/StatusMark";
import { useCanChange } from "../api/access";
import { Problem } from "../api/status";
import { Moment } from "../controls/Moment";
import { ServerText } from "../controls/ServerText";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import "./ProblemList.css";

/** A problem, with the other regions in which the same target has it for the same cause. */
export interface Outage {
  problem: Problem;
  otherRegions: string[];
}

const KINDS_ABOUT_AGENTS = ["no_agent", "agent_lost", "no_data"];

export function isFiring({ alert }: Problem): boolean {
  return alert === "firing";
}

export function groupByOutage(problems: Problem[]): Outage[] {
  const outages = new Map<string | number, Outage>();
  for (const [index, problem] of problems.entries()) {
    const { kind, schedule, target, region, cause, since, run, alert } = problem;
    const key = target ? JSON.stringify([kind, schedule, target, cause, since, run, alert]) : index;
    const outage = outages.get(key);
    if (outage && region) outage.otherRegions.push(region);
    else outages.set(key, { problem, otherRegions: [] });
  }
  return [...outages.values()];
}

function ProblemMark({ problem }: { problem: Problem }): JSX.Element {
  if (!problem.is_fault) return <StatusMark status="unjudged" text={problem.label} />;
  return <StatusMark status={problem.kind === "down" ? "down" : "missed"} text={problem.label} />;
}

function Links({ problem: { kind, schedule, run } }: { problem: Problem }): JSX.Element {
  const canChange = useCanChange();
  const here = `#${useLocation().path}`;
  return (
    <>
      {run !== null && <a href={addresses.run(run)}>Run {run}</a>}
      {schedule !== null && addresses.schedule(schedule) !== here && (
        <a href={addresses.schedule(schedule)} aria-label={`Schedule ${schedule}`}>
          Schedule
        </a>
      )}
      {KINDS_ABOUT_AGENTS.includes(kind) && <a href={addresses.agents()}>Agents</a>}
      {kind === "no_schedule" && canChange && <a href={addresses.newSchedule()}>New schedule</a>}
    </>
  );
}

function Entry({ outage: { problem, otherRegions } }: { outage: Outage }): JSX.Element {
  return (
    <li>
      <div className="problem-heading">
        {problem.alert && (
          <span className={`problem-alert ${problem.alert}`}>alert {problem.alert}</span>
        )}
        <ProblemMark problem={problem} />{" "}
        <strong>{[problem.subject, ...otherRegions].join(", ")}</strong>
      </div>
      <p>
        <ServerText text={problem.cause} />
      </p>
      <div className="problem-facts">
        {problem.since !== null && (
          <span>
            Since <Moment at={problem.since} />
          </span>
        )}
        <Links problem={problem} />
      </div>
    </li>
  );
}

/** Replicas of an agent share a name, so only the time of their loss tells them apart. */
function keyOf({ kind, subject, since }: Problem): string {
  return JSON.stringify([kind, subject, kind === "agent_lost" ? since : null]);
}

export function ProblemList({ outages }: { outages: Outage[] }): JSX.Element {
  return (
    <ul className="problem-list">
      {outages.map((outage) => (
        <Entry key={keyOf(outage.problem)} outage={outage} />
      ))}
    </ul>
  );
}
