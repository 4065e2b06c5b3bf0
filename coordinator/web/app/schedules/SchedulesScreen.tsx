// Every schedule: its state, its recent slots, and what is wrong with it.
import { Column, Table } from "../../components/Table";
import { counted } from "../../text/numbers";
import { useCanChange } from "../api/access";
import { useResource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { RelativeTime } from "../controls/Moment";
import { ServerText } from "../controls/ServerText";
import { addresses } from "../navigation/addresses";
import { Screen } from "../shell/Screen";
import { Schedule, Slot } from "./schedule";
import { NextStart, Spending, StateMark, useProblemsOf } from "./ScheduleFacts";
import "./Schedules.css";
import { outcomeOf } from "./slot_outcome";
import { SlotKey, SLOTS_IN_STRIP, SlotStrip } from "./SlotStrip";

const POLLING = { everyMs: 3000 };

function LatestSlot({ slot }: { slot: Slot | undefined }): JSX.Element {
  if (!slot) return <>No slot has come yet</>;
  return (
    <>
      Latest <RelativeTime at={slot.due_at} />: {outcomeOf(slot).word}
      {slot.skipped && `, ${slot.skipped}`}
    </>
  );
}

/** Its most urgent problem, or else what came of its latest slot. */
function News({ schedule }: { schedule: Schedule }): JSX.Element {
  const [first, ...others] = useProblemsOf(schedule.name);
  if (!first && schedule.problem) return <>{schedule.problem}</>;
  if (!first) return <LatestSlot slot={schedule.slots.at(-1)} />;
  return (
    <>
      <strong className={first.is_fault ? "bad-figure" : undefined}>{first.label}</strong>
      {first.target && `, ${first.target}`}
      {first.region && ` in ${first.region}`}: <ServerText text={first.cause} />
      {others.length > 0 && ` (and ${others.length} more)`}
    </>
  );
}

function Name({ schedule: { name, when, source } }: { schedule: Schedule }): JSX.Element {
  return (
    <>
      <a className="schedule-name" href={addresses.schedule(name)}>
        {name}
      </a>{" "}
      {source === "file" && <span className="tag">file</span>}
      <span className="schedule-detail">{when}</span>
    </>
  );
}

function RecentSlots({ schedule }: { schedule: Schedule }): JSX.Element {
  return (
    <>
      <SlotStrip slots={schedule.slots} />
      <span className="schedule-detail schedule-news">
        <News schedule={schedule} />
      </span>
    </>
  );
}

const COLUMNS: Column<Schedule>[] = [
  { title: "Schedule", width: "19%", cell: (row) => <Name schedule={row} /> },
  { title: "State", width: "12%", isText: true, cell: (row) => <StateMark schedule={row} /> },
  {
    title: "Recent slots",
    width: "37%",
    isText: true,
    cell: (row) => <RecentSlots schedule={row} />,
  },
  { title: "Next start", width: "15%", isText: true, cell: (row) => <NextStart schedule={row} /> },
  { title: "Spent", width: "17%", isText: true, cell: (row) => <Spending schedule={row} /> },
];

function List({ schedules }: { schedules: Schedule[] }): JSX.Element {
  if (schedules.length === 0) {
    return (
      <EmptyState title="No schedules yet">
        A schedule repeats a run, every few minutes or at set times. It fills the history, and
        alerts when a target is down or misses its SLO.
      </EmptyState>
    );
  }
  const byName = [...schedules].sort((one, other) => one.name.localeCompare(other.name));
  return (
    <>
      <Table columns={COLUMNS} rows={byName} keyOf={({ name }) => name} />
      <p className="note">
        <SlotKey />
      </p>
    </>
  );
}

export function SchedulesScreen(): JSX.Element {
  const list = useResource<{ schedules: Schedule[] }>(`schedules?limit=${SLOTS_IN_STRIP}`, POLLING);
  const newSchedule = (
    <a className="button" href={addresses.newSchedule()}>
      New schedule
    </a>
  );
  return (
    <Screen
      title="Schedules"
      facts={list.data ? counted(list.data.schedules.length, "schedule") : "…"}
      actions={useCanChange() && newSchedule}
    >
      <section className="schedule-table schedule-list" aria-label="Schedules">
        <Loaded resource={list} subject="the schedules">
          {({ schedules }) => <List schedules={schedules} />}
        </Loaded>
      </section>
    </Screen>
  );
}
