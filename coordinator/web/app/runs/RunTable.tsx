// The rows of the list. A row has one height whether its run is going or has ended.
import { StatusMark } from "../../components/StatusMark";
import { Column, Table } from "../../components/Table";
import { figure } from "../../text/numbers";
import { utcTime } from "../../text/times";
import { Run } from "../api/runs";
import { RelativeTime } from "../controls/Moment";
import { RunStatus } from "../controls/RunStatus";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import { addLabelFilter } from "./filters";
import { hasThinLatency, Latencies, LatencyHeading } from "./Latencies";
import { togglePick, usePicks } from "./picks";
import { kindOf, labelsOf } from "./run_text";
import "./RunTable.css";
import { Row, RunPage } from "./use_run_page";

function Name({ run }: { run: Run }): JSX.Element {
  const { id, name } = run;
  const kind = kindOf(run);
  return (
    <div className="run-name">
      <label>
        <input
          type="checkbox"
          aria-label={`Pick run ${id}`}
          checked={usePicks().includes(id)}
          onChange={() => togglePick(id)}
        />
      </label>
      <a href={addresses.run(id)} aria-label={`${name}, run ${id}`}>
        {name}
      </a>
      <small>
        #{id}
        {kind && ` · ${kind}`}
      </small>
    </div>
  );
}

/** That of a sweep is its current step's. Only the `serve` that drives a run knows it. */
function RunProgress({ run: { id, state, progress, sweep } }: { run: Run }): JSX.Element | null {
  if (state !== "running" || !progress) return null;
  const percent = `${Math.floor(100 * progress.fraction)}%`;
  return (
    <small className="run-progress">
      <progress aria-label={`Progress of run ${id}`} value={progress.fraction} />
      {sweep ? `step ${sweep.steps}` : percent}
    </small>
  );
}

function Verdict({ row }: { row: Row }): JSX.Element {
  if (row.isRemoved) return <StatusMark status="unjudged" text="removed" />;
  return (
    <>
      <RunStatus run={row} />
      <RunProgress run={row} />
    </>
  );
}

function Labels({ run }: { run: Run }): JSX.Element {
  const { query } = useLocation();
  const buttons = labelsOf(run).map((label) => (
    <button
      key={label}
      type="button"
      className="tag"
      aria-label={`Filter by ${label}`}
      onClick={() => addLabelFilter(query, label)}
    >
      {label}
    </button>
  ));
  return <>{buttons}</>;
}

function Requests({ run: { ok, requests } }: { run: Run }): JSX.Element {
  return (
    <>
      <span className={ok < requests ? "bad-figure" : undefined}>{figure(ok)}</span>
      <span className="faint">/</span>
      <wbr />
      <span className="faint">{figure(requests)}</span>
    </>
  );
}

function Start({ run }: { run: Run }): JSX.Element {
  return (
    <>
      {utcTime(run.started_at)}{" "}
      <small>
        <RelativeTime at={run.started_at} />
      </small>
    </>
  );
}

function columnsOf({ samples_needed: needed }: RunPage): Column<Row>[] {
  return [
    { title: "Run", width: "20%", cell: (run) => <Name run={run} /> },
    { title: "Verdict", width: "13%", isText: true, cell: (row) => <Verdict row={row} /> },
    {
      title: "Latency",
      heading: <LatencyHeading />,
      width: "29%",
      isText: true,
      cell: (run) => <Latencies run={run} needed={needed} />,
    },
    { title: "Ok/all", width: "9%", cell: (run) => <Requests run={run} /> },
    { title: "Labels", width: "16%", isText: true, cell: (run) => <Labels run={run} /> },
    { title: "Started (UTC)", width: "13%", cell: (run) => <Start run={run} /> },
  ];
}

export function RunTable({ page }: { page: RunPage }): JSX.Element {
  const hasThin = page.rows.some((run) => hasThinLatency(run, page.samples_needed));
  return (
    <div className="run-table">
      <Table columns={columnsOf(page)} rows={page.rows} keyOf={({ id }) => id} />
      <p className="note">{hasThin && "* Too few samples to rely on this percentile."}</p>
    </div>
  );
}
