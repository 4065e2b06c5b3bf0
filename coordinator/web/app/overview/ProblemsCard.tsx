// What is wrong, the most urgent first. The address's `problems` chooses which are listed.
import { Card } from "../../components/Card";
import { figure } from "../../text/numbers";
import { Problem } from "../api/status";
import { EmptyState } from "../controls/EmptyState";
import { changeQuery } from "../navigation/location";
import { groupByOutage, isFiring, ProblemList } from "./ProblemList";
import { MoreButton, UnknownValue, useParameter } from "./view_parameters";

const ENTRIES_AT_FIRST = 5;
const VIEWS = ["all", "firing"];

function FiringFilter({ count, isOn }: { count: number; isOn: boolean }): JSX.Element {
  return (
    <label className="overview-filter">
      <input
        type="checkbox"
        aria-label="Only firing alerts"
        checked={isOn}
        onChange={() => changeQuery({ problems: isOn ? null : "firing" })}
      />{" "}
      Only firing alerts <span className="tag">{figure(count)}</span>
    </label>
  );
}

export function ProblemsCard({ problems }: { problems: Problem[] }): JSX.Element {
  const view = useParameter("problems");
  const firing = problems.filter(isFiring);
  const isFiltered = view === "firing";
  const outages = groupByOutage(isFiltered ? firing : problems);
  const shown = VIEWS.includes(view) ? outages : outages.slice(0, ENTRIES_AT_FIRST);
  return (
    <Card
      title="Problems"
      actions={
        (isFiltered || firing.length > 0) && (
          <FiringFilter count={firing.length} isOn={isFiltered} />
        )
      }
    >
      <UnknownValue name="problems" known={VIEWS} />
      {shown.length > 0 ? (
        <ProblemList outages={shown} />
      ) : (
        <EmptyState title="No alert is firing" />
      )}
      {!isFiltered && outages.length > ENTRIES_AT_FIRST && (
        <MoreButton name="problems" total={problems.length} />
      )}
    </Card>
  );
}
