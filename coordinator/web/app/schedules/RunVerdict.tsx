// Where a slot's run went wrong, and why. A slot does not hold that, so this asks for the run's report.
import { Run } from "../api/runs";
import { useResource } from "../api/use_resource";

/** A report reads all of a run's records, and a page may have many slots that failed. */
const MOST_REQUESTS = 5000;

/** The row already has the status, and later sentences compare the targets. */
function causeIn(verdict: string): string {
  return verdict.replace(/^SLO missed: /, "").replace(/\.( .*)?$/s, "");
}

export function RunVerdict({ run }: { run: number }): JSX.Element {
  const listed = useResource<Run>(`runs/${run}`);
  const isSmall = listed.data !== undefined && listed.data.requests <= MOST_REQUESTS;
  const report = useResource<{ verdict: { text: string } }>(
    isSmall ? `runs/${run}/report?format=json` : null,
  );
  const hasNoText = listed.error || report.error || (listed.data && !isSmall);
  const placeholder = hasNoText ? "its run says why" : "…";
  return (
    <span className="slot-cause">
      {report.data ? causeIn(report.data.verdict.text) : placeholder}
    </span>
  );
}
