import { ReactNode } from "react";

import { Card } from "../components/Card";
import { Column, Table } from "../components/Table";
import { figure, isKnown } from "../text/numbers";
import { duration, utcTimeOfDay } from "../text/times";
import { judgedTtft, Report } from "./report";
import "./RequestsCard.css";
import { groupsOf, labelOf, totalsOf } from "./rows";
import { failedCount, RequestRecord } from "./summary";
import { totalMs, Waterfall, WaterfallLegend } from "./Waterfall";

interface Props {
  report: Report;
  kind: "slowest" | "failed";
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

function cause({ status, http_status: code, error }: RequestRecord): string {
  return `${status === "http" ? `http ${code}` : status}${error ? `: ${error}` : ""}`;
}

function outcomeColumns({ report, kind }: Props): Column<RequestRecord>[] {
  if (kind === "failed") return [{ title: "cause", isText: true, cell: cause }];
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
    { title: "id", cell: (request) => <code>{request.request_id}</code> },
    { title: "where", isText: true, cell: (request) => whereabouts(request, report) },
    { title: "start (UTC)", cell: (request) => startCell(request, report) },
    ...outcomeColumns(props),
    { title: "phases", isText: true, cell: (request) => <Waterfall {...{ request, fullMs }} /> },
  ];
}

function noteOn({ report, kind }: Props, shown: number): ReactNode {
  const groups = totalsOf(report.summary).flatMap(({ group }) => group ?? []);
  const failed = groups.reduce((sum, group) => sum + failedCount(group), 0);
  return (
    <>
      {kind === "failed" && failed > shown && `These are ${shown} of ${figure(failed)}. `}
      <code>ttfleet report {report.summary.run.id || "FILE"} --request ID</code> shows one in full.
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
        <Table columns={columnsOf(props, Math.max(...requests.map(totalMs)))} rows={requests} />
      </div>
      <WaterfallLegend requests={requests} />
    </Card>
  );
}
