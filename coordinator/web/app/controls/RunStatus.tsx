import { StatusMark } from "../../components/StatusMark";
import { Run } from "../api/runs";

/** A run's verdict, and beside it whether the run fell short of what it was asked. */
export function RunStatus({ run: { state, status } }: { run: Run }): JSX.Element {
  if (state === "waiting" || state === "running") return <StatusMark status={state} />;
  const words = { ok: "ok", missed: "SLO missed", down: undefined, no_data: undefined };
  if (status === "ok" && state !== "complete")
    return <StatusMark status="unjudged" text={`ok, but ${state}`} />;
  return (
    <>
      {status ? (
        <StatusMark status={status} text={words[status]} />
      ) : (
        <StatusMark status="unjudged" />
      )}
      {state !== "complete" && <span className="faint"> {state}</span>}
    </>
  );
}
