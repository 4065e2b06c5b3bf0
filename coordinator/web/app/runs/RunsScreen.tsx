// Every stored run, a page at a time.
import { counted } from "../../text/numbers";
import { useCanChange } from "../api/access";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import { Screen } from "../shell/Screen";
import { FilterChips } from "./FilterChips";
import { FilterFields } from "./FilterFields";
import { filtersOf, isLaterPage, pathOfPage } from "./filters";
import { ListFooter, uncoverFocusedRow } from "./ListFooter";
import { labelsOf } from "./run_text";
import "./RunsScreen.css";
import { RunTable } from "./RunTable";
import { RunPage, useRunPage } from "./use_run_page";

/** About that of a full page, so that the footer stays where it is while a page loads. */
const LOADING_HEIGHT = 1400;

function arrivalsText({ arrivals, rows, hasFurtherArrivals }: RunPage): string {
  const areNewer = arrivals.every(({ id }) => id > (rows[0]?.id ?? 0));
  const noun = areNewer ? "newer run" : "more run";
  return hasFurtherArrivals ? `${arrivals.length}+ ${noun}s` : counted(arrivals.length, noun);
}

/** Its room is there with or without the button. */
function Arrivals({ page }: { page?: RunPage }): JSX.Element {
  return (
    <div className="arrivals" aria-live="polite">
      {page && page.arrivals.length > 0 && (
        <button type="button" className="button small" onClick={page.showArrivals}>
          Show {arrivalsText(page)}
        </button>
      )}
    </div>
  );
}

function NoRunsYet(): JSX.Element {
  const start = (
    <a className="button primary" href={addresses.newRun()}>
      Start a run
    </a>
  );
  return (
    <EmptyState title="No runs yet" action={useCanChange() && start}>
      Each run appears here with its verdict and latency, whether it was started by hand or by a
      schedule.
    </EmptyState>
  );
}

function NoRows({ query }: { query: URLSearchParams }): JSX.Element {
  if (isLaterPage(query))
    return <EmptyState title="No runs on this page">Newest leads to the first page.</EmptyState>;
  if (filtersOf(query).length > 0)
    return <EmptyState title="No runs match">A run must pass every filter.</EmptyState>;
  return <NoRunsYet />;
}

function Rows({ page, query }: { page: RunPage; query: URLSearchParams }): JSX.Element {
  return (
    <>
      {page.rows.length > 0 ? <RunTable page={page} /> : <NoRows query={query} />}
      {page.unjudged > 0 && (
        <p className="unjudged" role="status">
          <strong>Left out for lack of a verdict: {counted(page.unjudged, "run")}.</strong> More are
          judged while this list is open. A run of over a million requests is judged when you open
          it.
        </p>
      )}
    </>
  );
}

export function RunsScreen(): JSX.Element {
  const { query } = useLocation();
  const resource = useRunPage(pathOfPage(query));
  const page = resource.data;
  const labels = [...new Set(page?.rows.flatMap(labelsOf))].sort();
  const isStoreEmpty = page?.rows.length === 0 && query.toString() === "";
  return (
    <Screen title="Runs">
      <section className="runs" aria-label="Runs" onFocus={uncoverFocusedRow}>
        <FilterFields query={query} labels={labels} />
        <div className="chips list-header">
          <FilterChips query={query} />
          <Arrivals page={page} />
        </div>
        <Loaded resource={resource} subject="the runs" height={LOADING_HEIGHT}>
          {(loaded) => <Rows page={loaded} query={query} />}
        </Loaded>
        {!isStoreEmpty && <ListFooter page={page} isLater={isLaterPage(query)} />}
      </section>
    </Screen>
  );
}
