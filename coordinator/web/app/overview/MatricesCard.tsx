// Status by schedule, target and region. Of many schedules, it shows those in trouble first.
import { Card } from "../../components/Card";
import { ScheduleStatus } from "../api/status";
import { addresses } from "../navigation/addresses";
import { StatusMatrix } from "./StatusMatrix";
import { MoreButton, UnknownValue, useParameter } from "./view_parameters";

const SCHEDULES_AT_FIRST = 8;
const FAILING = ["down", "missed", "no_data"];

/** Lower is more urgent. */
function rankOf({ cells }: ScheduleStatus): number {
  if (cells.some(({ status }) => FAILING.includes(status))) return 0;
  return cells.length > 0 && cells.every(({ status }) => status === "ok") ? 2 : 1;
}

/** They stay in the order of their names, so that none moves when its status changes. */
function choose(schedules: ScheduleStatus[], most: number): ScheduleStatus[] {
  const byName = [...schedules].sort((one, other) => one.name.localeCompare(other.name));
  const byUrgency = [...byName].sort((one, other) => rankOf(one) - rankOf(other));
  const chosen = new Set(byUrgency.slice(0, most));
  return byName.filter((schedule) => chosen.has(schedule));
}

export function MatricesCard({ schedules }: { schedules: ScheduleStatus[] }): JSX.Element {
  const showsAll = useParameter("schedules") === "all";
  const shown = choose(schedules, showsAll ? schedules.length : SCHEDULES_AT_FIRST);
  const isCut = shown.length < schedules.length;
  return (
    <Card
      title="Targets by region"
      actions={isCut && <span className="note">The {shown.length} most in need of attention</span>}
    >
      <UnknownValue name="schedules" known={["all"]} />
      {shown.map(({ name, when, cells }) => (
        <div key={name} className="overview-schedule">
          <h3>
            <a href={addresses.schedule(name)}>{name}</a> <span className="faint">{when}</span>
          </h3>
          <StatusMatrix cells={cells} />
        </div>
      ))}
      {schedules.length > SCHEDULES_AT_FIRST && (
        <MoreButton name="schedules" total={schedules.length} />
      )}
    </Card>
  );
}
