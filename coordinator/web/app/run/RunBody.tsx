// All below the title: the answer, and the report or the requests. The same elements show a run
// while it goes on and after its end, so that nothing is lost or moved between the two.
import { useMemo, useState } from "react";

import { Host, HostContext } from "../../report/host";
import { STATISTICS } from "../../report/summary";
import { isLive, Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { addressWith, changeQuery, useLocation } from "../navigation/location";
import { Answer } from "./Answer";
import { ReportTab } from "./ReportTab";
import { RequestDialog } from "./RequestDialog";
import { listAddress, sendsDocuments } from "./request_query";
import { RequestsTab } from "./RequestsTab";
import { RunToolbar, TABS } from "./RunToolbar";
import { View } from "./use_view";
import { cutWindow, isCut, useWindow, WHOLE_RUN } from "./window";

const CHOICES: Record<string, readonly string[]> = { tab: TABS, statistic: STATISTICS };

function UnknownChoices({ query }: { query: URLSearchParams }): JSX.Element {
  const unknown = Object.entries(CHOICES).filter(
    ([name, values]) => query.get(name) && !values.includes(query.get(name) ?? ""),
  );
  return (
    <>
      {unknown.map(([name, values]) => (
        <p key={name} className="error-text not-renewed" role="alert">
          The address has the {name} “{query.get(name)}”, which is not one of {values.join(", ")}.
        </p>
      ))}
    </>
  );
}

/** A run with no toolbar has no other way to clear a window that came with a link. */
function StrayWindow(): JSX.Element | null {
  if (!isCut(useWindow())) return null;
  return (
    <p className="not-renewed">
      The address has a window. <a href={addressWith({ ...WHOLE_RUN })}>Show the whole run</a>
    </p>
  );
}

function hostOf(query: URLSearchParams, hasNoTtft: boolean): Host {
  const slowestFirst = { sort: hasNoTtft ? "-e2e_ms" : "-ttft_ms" };
  return {
    addressOfRequest: (request) => addressWith({ request }),
    addressOfList: (kind) => listAddress(kind === "failed" ? { outcome: kind } : slowestFirst),
    cutWindow,
    statistic: STATISTICS.find((each) => each === query.get("statistic")),
    chooseStatistic: (statistic) => changeQuery({ statistic }, { replaces: true }),
  };
}

export function RunBody({ run, view }: { run: Run; view: Resource<View> }): JSX.Element {
  const { query } = useLocation();
  const [isWatched] = useState(isLive(run));
  const hasNoTtft = sendsDocuments(run);
  const host = useMemo(() => hostOf(query, hasNoTtft), [query, hasNoTtft]);
  const hasTabs = !run.sweep && (run.has_started || isWatched);
  const tab = hasTabs && query.get("tab") === "requests" ? "requests" : "report";
  const request = query.get("request");
  return (
    <HostContext.Provider value={host}>
      <UnknownChoices query={query} />
      <Answer run={run} view={view} isWatched={isWatched} />
      {hasTabs ? <RunToolbar tab={tab} /> : <StrayWindow />}
      {tab === "report" && <ReportTab run={run} view={view} isWatched={isWatched} />}
      {tab === "requests" && <RequestsTab run={run} report={view.data} />}
      {request && <RequestDialog run={run} id={request} />}
    </HostContext.Provider>
  );
}
