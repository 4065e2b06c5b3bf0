// A run's requests, a page at a time. A live run's are renewed only when asked, and at its end, so
// that no row moves under the pointer.
import { RefObject, useRef } from "react";

import { Table } from "../../components/Table";
import { Report } from "../../report/report";
import { keyOfRequest } from "../../report/RequestsCard";
import { counted, figure } from "../../text/numbers";
import { isLive, Run } from "../api/runs";
import { refreshAll, useResource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { HeldHeight } from "./HeldHeight";
import { requestColumns } from "./request_columns";
import {
  changeList,
  listAddress,
  PAGE_SIZE,
  pagePath,
  RequestPage,
  useRequestQuery,
} from "./request_query";
import { RequestFilters } from "./RequestFilters";
import "./RequestsTab.css";
import { REPORT_TIMEOUT_MS } from "./use_view";
import { useWindow } from "./window";

function countText({ total, records }: RequestPage, offset: number): string {
  const all = counted(total, "request");
  if (records.length === 0 || records.length === total) return all;
  return `${figure(offset + 1)} to ${figure(offset + records.length)} of ${all}`;
}

/** With no offset it leads nowhere, but keeps the focus. */
function PageButton({ text, offset }: { text: string; offset?: number }): JSX.Element {
  const turn = (): void => {
    if (offset !== undefined) changeList({ offset: offset > 0 ? String(offset) : "" });
  };
  return (
    <button className="button small" aria-disabled={offset === undefined} onClick={turn}>
      {text}
    </button>
  );
}

function Pager({ run, page }: { run: Run; page?: RequestPage }): JSX.Element {
  const offset = Number(useRequestQuery().offset);
  const next = offset + PAGE_SIZE;
  return (
    <div className="actions pager">
      <span role="status">{page && countText(page, offset) + (isLive(run) ? " so far" : "")}</span>
      {isLive(run) && (
        <button className="button small" onClick={refreshAll}>
          Refresh
        </button>
      )}
      <PageButton text="Previous" offset={offset > 0 ? offset - PAGE_SIZE : undefined} />
      <PageButton text="Next" offset={page && next < page.total ? next : undefined} />
    </div>
  );
}

function NoRequests({ total }: { total: number }): JSX.Element {
  const { outcome, region, target, search } = useRequestQuery();
  if (total === 0 && !(outcome || region || target || search))
    return <EmptyState title="No requests" />;
  return (
    <EmptyState title={total > 0 ? "This page is past the last request" : "No request matches"}>
      <a href={listAddress({})}>Show all requests</a>
    </EmptyState>
  );
}

/** Its button leads to the top of the next page, which is in `card`. */
function Footer({ page, card }: { page: RequestPage; card: RefObject<HTMLElement> }): JSX.Element {
  const next = Number(useRequestQuery().offset) + PAGE_SIZE;
  const turn = (): void => {
    changeList({ offset: String(next) });
    card.current?.focus();
    card.current?.scrollIntoView();
  };
  if (page.records.length === 0) return <NoRequests total={page.total} />;
  return (
    <div className="actions pager">
      <span>Times count from a request's start. Lag is its wait before that, once it was due.</span>
      {next < page.total && (
        <button className="button small" onClick={turn}>
          Next page
        </button>
      )}
    </div>
  );
}

/** The headings stay while a page loads, so that the one that was pressed keeps the focus. */
export function RequestsTab({ run, report }: { run: Run; report?: Report }): JSX.Element {
  const query = useRequestQuery();
  const path = pagePath(run, { ...query, ...useWindow() });
  const page = useResource<RequestPage>(path, { timeoutMs: REPORT_TIMEOUT_MS });
  const card = useRef<HTMLElement>(null);
  const rows = page.data?.records ?? [];
  return (
    <section ref={card} tabIndex={-1} className="run-requests" aria-label="Requests">
      <RequestFilters run={run} report={report} />
      <Pager run={run} page={page.data} />
      <HeldHeight isHeld={!page.data && !page.error}>
        <Table columns={requestColumns(run, query.sort)} rows={rows} keyOf={keyOfRequest} />
        <Loaded resource={page} subject="the requests">
          {(shown) => <Footer page={shown} card={card} />}
        </Loaded>
      </HeldHeight>
    </section>
  );
}
