// The columns of the table of requests, and the orders that they offer.
import { ReactNode } from "react";

import { StatusMark } from "../../components/StatusMark";
import { Column } from "../../components/Table";
import { RequestId } from "../../report/RequestsCard";
import { labelOf } from "../../report/rows";
import { figure } from "../../text/numbers";
import { duration, utcTimeOfDay } from "../../text/times";
import { Run } from "../api/runs";
import { changeList, ListedRequest, sendsDocuments } from "./request_query";

const FIGURES = [
  { field: "lag_ms", name: "lag", unit: "ms", isOfTokens: false },
  { field: "ttft_ms", name: "TTFT", unit: "ms", isOfTokens: true },
  { field: "tpot_ms", name: "TPOT", unit: "ms", isOfTokens: true },
  { field: "itl_max_ms", name: "ITL max", unit: "ms", isOfTokens: true },
  { field: "e2e_ms", name: "E2E", unit: "ms", isOfTokens: false },
  { field: "input_tokens", name: "input", unit: "tokens", isOfTokens: false },
  { field: "output_tokens", name: "output", unit: "tokens", isOfTokens: true },
] as const;

function figuresOf(run: Run): (typeof FIGURES)[number][] {
  return FIGURES.filter(({ isOfTokens }) => !isOfTokens || !sendsDocuments(run));
}

/** Each value of `sort`, with its text. */
export function ordersOf(run: Run): [string, string][] {
  return [
    ["start", "start, earliest first"],
    ["-start", "start, latest first"],
    ...figuresOf(run).flatMap(({ field, name }): [string, string][] => [
      [`-${field}`, `${name}, highest first`],
      [field, `${name}, lowest first`],
    ]),
  ];
}

export function OutcomeMark({ request }: { request: ListedRequest }): JSX.Element {
  const { status, http_status: code, check } = request;
  if (status === "cancelled") return <StatusMark status="no_data" text={status} />;
  if (status !== "ok")
    return <StatusMark status="missed" text={status === "http" ? `http ${code}` : status} />;
  return check ? (
    <StatusMark status="missed" text="bad answer" />
  ) : (
    <StatusMark status="ok" text="ok" />
  );
}

/** The first press sorts by `first`, and the next the other way. */
function sortable(
  name: string,
  unit: string,
  first: string,
  sort: string,
): Omit<Column<ListedRequest>, "cell"> {
  const title = `${name} (${unit})`;
  const field = first.replace("-", "");
  const reversed = first === field ? `-${field}` : field;
  const order = ({ [field]: "ascending", [`-${field}`]: "descending" } as const)[sort];
  const heading = (
    <button
      aria-label={title}
      onClick={() => changeList({ sort: sort === first ? reversed : first })}
    >
      {withRemark(name, `(${unit})`)}
    </button>
  );
  return { title, heading, order };
}

function withRemark(main: ReactNode, remark: ReactNode): ReactNode {
  return (
    <>
      {main} <small>{remark}</small>
    </>
  );
}

function nameCell(request: ListedRequest, run: Run): ReactNode {
  const { request_id: id, region, target, warmup } = request;
  const place = labelOf(region, run.targets.length > 1 ? target : "");
  return withRemark(<RequestId id={id} />, warmup ? `${place}, warm-up` : place);
}

function outcomeCell(request: ListedRequest): ReactNode {
  return withRemark(<OutcomeMark request={request} />, request.error ?? request.check);
}

export function requestColumns(run: Run, sort: string): Column<ListedRequest>[] {
  const startCell = ({ start }: ListedRequest): ReactNode =>
    withRemark(duration(Math.max(0, start - run.started_at)), utcTimeOfDay(start));
  return [
    { title: "request", width: "20%", cell: (request) => nameCell(request, run) },
    { title: "outcome", isText: true, cell: outcomeCell },
    { ...sortable("start", "UTC", "start", sort), width: "11%", cell: startCell },
    ...figuresOf(run).map(({ field, name, unit }) => ({
      ...sortable(name, unit, `-${field}`, sort),
      width: "7.2%",
      cell: (request: ListedRequest) => figure(request[field]),
    })),
  ];
}
