import { ReactNode } from "react";

import { Card } from "../components/Card";
import { Column, Table } from "../components/Table";
import { figure, isKnown } from "../text/numbers";
import { duration, utcTimeOfDay } from "../text/times";
import { useHost } from "./host";
import { judgedTtft, Report } from "./report";
import "./RequestsCard.css";
import { groupsOf, labelOf, totalsOf } from "./rows";
import { failedCount, RequestRecord } from "./summary";
import { totalMs, Waterfall, WaterfallLegend } from "./Waterfall";

interface Props {
  report: Report;
  kind: "slowest" | "failed";
}

const LINK_TEXTS = { slowest: "All requests, slowest first", failed: "All failed requests" };

/** In the app it opens the request. */
export function RequestId({ id }: { id: string }): JSX.Element {
  const host = useHost();
  const text = <code>{id}</code>;
  return host ? <a href={host.addressOfRequest(id)}>{text}</a> : text;
}

/** In a records file, several targets may share an id. */
export function keyOfRequest({ request_id: id, target }: RequestRecord): string {
  return `${target} ${id}`;
}

function whereabouts(request: RequestRecord, { summary, stages }: Report): string {
  const { region, target, backend, stage, turn } = request;
  return [
    labelOf(region, summary.targets ? target : ""),
    ...(backend && groupsOf(summary, target).backends ? [backend] : []),
    ...(stages.length > 0 && isKnown(stage) ? [`stage ${stage}`] : []),
    ...(isKnown(turn) && turn > 1 ? [`turn ${turn}`] : []),
  ].join(", ");
}

function startCell({ start }: RequestRecord, { summary }: Report): ReactNode {
  const since = Math.max(0, start - (summary.run.started_at ?? start));
  return (
    <>
      {duration(since)} <small>{utcTimeOfDay(start)}</small>
    </>
  );
}

export function causeOf({ status, http_status: code, error }: RequestRecord): string {
  return `${status === "http" ? `http ${code}` : status}${error ? `: ${error}` : ""}`;
}

function outcomeColumns({ report, kind }: Props): Column<RequestRecord>[] {
  if (kind === "failed") return [{ title: "cause", isText: true, cell: causeOf }];
  const judged = ({ ttft_ms: ttft, e2e_ms: e2e, lag_ms: lag }: RequestRecord): string => {
    const wait = ttft ?? e2e;
    if (!report.is_open_loop) return figure(wait);
    return figure(isKnown(wait) && isKnown(lag) ? wait + lag : null);
  };
  const gap = {
    title: "ITL max (ms)",
    cell: (request: RequestRecord) => figure(request.itl_max_ms),
  };
  return [
    { title: `${judgedTtft(report).name} (ms)`, cell: judged },
    ...(report.sends_documents ? [] : [gap]),
    { title: "input tokens", cell: (request) => figure(request.input_tokens) },
  ];
}

function columnsOf(props: Props, fullMs: number): Column<RequestRecord>[] {
  const { report } = props;
  return [
    { title: "id", cell: (request) => <RequestId id={request.request_id} /> },
    { title: "where", isText: true, cell: (request) => whereabouts(request, report) },
    { title: "start (UTC)", cell: (request) => startCell(request, report) },
    ...outcomeColumns(props),
    { title: "phases", isText: true, cell: (request) => <Waterfall {...{ request, fullMs }} /> },
  ];
}

function WayToMore({ report, kind }: Props): JSX.Element {
  const host = useHost();
  if (host) return <a href={host.addressOfList(kind)}>{LINK_TEXTS[kind]}</a>;
  return (
    <>
      <code>ttfleet report {report.summary.run.id || "FILE"} --request ID</code> shows one in full.
    </>
  );
}

function noteOn({ report, kind }: Props, shown: number): ReactNode {
  const groups = totalsOf(report.summary).flatMap(({ group }) => group ?? []);
  const failed = groups.reduce((sum, group) => sum + failedCount(group), 0);
  return (
    <>
      {kind === "failed" && failed > shown && `These are ${shown} of ${figure(failed)}. `}
      <WayToMore report={report} kind={kind} />
    </>
  );
}

/** Single requests, each with a waterfall of its phases. */
export function RequestsCard(props: Props): JSX.Element | null {
  const requests = props.report.summary[props.kind] ?? [];
  if (requests.length === 0) return null;
  const title = props.kind === "slowest" ? "The slowest requests" : "Failed requests";
  return (
    <Card title={title} note={noteOn(props, requests.length)}>
      <div className="requests">
        <Table
          columns={columnsOf(props, Math.max(...requests.map(totalMs)))}
          rows={requests}
          keyOf={keyOfRequest}
        />
      </div>
      <WaterfallLegend requests={requests} />
    </Card>
  );
}
