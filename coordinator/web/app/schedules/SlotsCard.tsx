// One page of a schedule's slots, newest first. The address's `before` chooses the page.
import { Card } from "../../components/Card";
import "../../components/StatusMark.css";
import { Column, Table } from "../../components/Table";
import { figure } from "../../text/numbers";
import { utcTime, utcTimeOfDay } from "../../text/times";
import { Resource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { useSteadyRows } from "../controls/use_steady_rows";
import { addresses } from "../navigation/addresses";
import { changeQuery } from "../navigation/location";
import { RunVerdict } from "./RunVerdict";
import { Schedule, Slot } from "./schedule";
import { outcomeOf } from "./slot_outcome";

const STEADINESS = { keyOf: (slot: Slot) => slot.due_at };

function dueText({ due_at: dueAt }: Slot): string {
  return `${utcTime(dueAt).slice(0, 10)} ${utcTimeOfDay(dueAt).slice(0, 8)}`;
}

function OutcomeMark({ slot }: { slot: Slot }): JSX.Element {
  const { sign, word, tone } = outcomeOf(slot);
  return (
    <span className={`status ${tone}`}>
      {sign} {word}
    </span>
  );
}

function detailOf(slot: Slot): string {
  const details = [
    slot.skipped ?? slot.incomplete,
    slot.state === "waiting" && "for agents, or behind another run",
    slot.count > 1 && `also the ${figure(slot.count - 1)} before it`,
    slot.state === "ran" && slot.run === null && "its run is no longer stored",
    slot.by_hand && "asked for by hand",
  ];
  return details.filter(Boolean).join("; ");
}

function Detail({ slot }: { slot: Slot }): JSX.Element {
  const { run, status } = slot;
  const detail = detailOf(slot);
  if (run === null || status === null || status === "ok") return <>{detail}</>;
  return (
    <>
      <RunVerdict run={run} />
      <span className="schedule-detail">{detail}</span>
    </>
  );
}

const COLUMNS: Column<Slot>[] = [
  {
    title: "Due (UTC)",
    width: "156px",
    cell: (slot) => <span className="slot-due">{dueText(slot)}</span>,
  },
  { title: "Outcome", width: "150px", isText: true, cell: (slot) => <OutcomeMark slot={slot} /> },
  {
    title: "Run",
    width: "60px",
    isText: true,
    cell: ({ run }) => run !== null && <a href={addresses.run(run)}>#{run}</a>,
  },
  { title: "Detail", isText: true, cell: (slot) => <Detail slot={slot} /> },
];

/** Both buttons are always there, so that the focus stays on the one that was pressed. */
function Pager({ isNewest, older }: { isNewest: boolean; older: number | null }): JSX.Element {
  return (
    <>
      <button
        className="button small"
        aria-disabled={isNewest}
        onClick={() => changeQuery({ before: null })}
      >
        Newest
      </button>
      <button
        className="button small"
        aria-disabled={older === null}
        onClick={() => older !== null && changeQuery({ before: older })}
      >
        Older
      </button>
    </>
  );
}

function Slots({ slots, isNewest }: { slots: Slot[]; isNewest: boolean }): JSX.Element {
  const { box, shown, hasNewer } = useSteadyRows(slots, STEADINESS);
  if (shown.length === 0) {
    return (
      <EmptyState title={isNewest ? "No slot has come yet" : "No older slots"}>
        Each time that the schedule is due, its run or the reason for a skip is listed here.
      </EmptyState>
    );
  }
  return (
    <div ref={box} className="schedule-table">
      <p className="note">{hasNewer ? "Leave this table to see newer slots." : "Newest first."}</p>
      <Table columns={COLUMNS} rows={[...shown].reverse()} keyOf={STEADINESS.keyOf} />
    </div>
  );
}

export function SlotsCard(props: { page: Resource<Schedule>; before: string | null }): JSX.Element {
  const { page, before } = props;
  return (
    <Card
      title="Slots"
      actions={<Pager isNewest={!before} older={page.data?.next_before ?? null} />}
    >
      <Loaded resource={page} subject="these slots" height={800}>
        {({ slots }) => <Slots key={before} slots={slots} isNewest={!before} />}
      </Loaded>
    </Card>
  );
}
