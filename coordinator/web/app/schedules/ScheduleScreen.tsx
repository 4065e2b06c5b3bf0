// One schedule: how it stands, what can be done to it, and each of its slots.
import { Card } from "../../components/Card";
import { counted, figure } from "../../text/numbers";
import { utcTime } from "../../text/times";
import { useCanChange } from "../api/access";
import { withQuery } from "../api/client";
import { useFleetStatus } from "../api/status";
import { useResource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import { groupByOutage, ProblemList } from "../overview/ProblemList";
import { StatusMatrix } from "../overview/StatusMatrix";
import { Screen } from "../shell/Screen";
import { runNameOf, Schedule, schedulePath } from "./schedule";
import { ScheduleActions } from "./ScheduleActions";
import { NextStart, Spending, StateMark, useProblemsOf } from "./ScheduleFacts";
import "./Schedules.css";
import { SlotsCard } from "./SlotsCard";

const SLOTS_PER_PAGE = 25;
const POLLING = { everyMs: 2000 };

function Facts({ schedule }: { schedule: Schedule }): JSX.Element {
  const name = runNameOf(schedule);
  return (
    <>
      <a href={addresses.runs({ name })}>Its runs</a>
      <a href={addresses.history({ name })}>Its history</a>
    </>
  );
}

function State({ schedule }: { schedule: Schedule }): JSX.Element {
  const until = schedule.paused_until;
  return (
    <>
      <StateMark schedule={schedule} />
      {until !== null && <span className="schedule-detail">until {utcTime(until)} UTC</span>}
    </>
  );
}

function Figures({ schedule }: { schedule: Schedule }): JSX.Element {
  const slots = (
    <>
      {counted(schedule.runs, "run")}
      <span className="schedule-detail">{figure(schedule.skips)} skipped</span>
    </>
  );
  const figures = {
    State: <State schedule={schedule} />,
    When: schedule.when || "not known",
    "Next start": <NextStart schedule={schedule} />,
    Slots: slots,
    Spent: <Spending schedule={schedule} />,
  };
  return (
    <dl className="schedule-figures">
      {Object.entries(figures).map(([title, value]) => (
        <div key={title}>
          <dt>{title}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Summary({ schedule }: { schedule: Schedule }): JSX.Element {
  const isToldBelow = useProblemsOf(schedule.name).some(({ kind }) => kind === "broken");
  return (
    <section aria-label="Summary">
      <Figures schedule={schedule} />
      {schedule.problem && !isToldBelow && (
        <p className="error-text">It cannot run: {schedule.problem}</p>
      )}
      {schedule.source === "file" && (
        <p className="note">
          It comes from a file that serve was started with, so it cannot be edited or removed here.
          Change the file, and send serve a SIGHUP.
        </p>
      )}
    </section>
  );
}

/** The status beside the slots, so that a problem that comes or goes does not move them. */
function Health({ name }: { name: string }): JSX.Element {
  const problems = useProblemsOf(name);
  const cells = useFleetStatus().data?.schedules.find((each) => each.name === name)?.cells;
  return (
    <>
      {problems.length > 0 && (
        <Card title="Problems">
          <ProblemList outages={groupByOutage(problems)} />
        </Card>
      )}
      {cells && (
        <Card title="Targets by region">
          <StatusMatrix cells={cells} />
        </Card>
      )}
    </>
  );
}

export function ScheduleScreen({ name }: { name: string }): JSX.Element {
  const before = useLocation().query.get("before");
  const newestPath = withQuery(schedulePath(name), { limit: SLOTS_PER_PAGE });
  const olderPath = withQuery(schedulePath(name), { limit: SLOTS_PER_PAGE, before });
  const newest = useResource<Schedule>(newestPath, POLLING);
  const older = useResource<Schedule>(before ? olderPath : null, POLLING);
  return (
    <Screen
      title={name}
      parent={{ title: "Schedules", address: addresses.schedules() }}
      facts={newest.data && <Facts schedule={newest.data} />}
      actions={useCanChange() && newest.data && <ScheduleActions schedule={newest.data} />}
    >
      <Loaded resource={newest} subject="this schedule" isCards>
        {(schedule) => (
          <>
            <Summary schedule={schedule} />
            <div className="schedule-columns">
              <div className="schedule-health">
                <Health name={name} />
              </div>
              <SlotsCard page={before ? older : newest} before={before} />
            </div>
          </>
        )}
      </Loaded>
    </Screen>
  );
}
