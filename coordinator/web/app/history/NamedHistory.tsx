import { useEffect } from "react";

import { refreshAll } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { Moment } from "../controls/Moment";
import { addresses } from "../navigation/addresses";
import { addressWith, useLocation } from "../navigation/location";
import { useChoices, useLatestWeek } from "./choices";
import { HeatMapCard } from "./HeatMapCard";
import { HistoryName, useNames } from "./names";
import { Toolbar } from "./Toolbar";
import { TrendCard } from "./TrendCard";
import { hasNoRuns, useHistory } from "./use_history";

const TREND = { by: "auto", timezone: "UTC" };
const WHILE_EMPTY_EVERY_MS = 5000;

function NothingInRange({ listed }: { listed: HistoryName }): JSX.Element {
  const action = (
    <a className="button" href={addressWith({ ...useLatestWeek(listed) })}>
      Show its latest week
    </a>
  );
  return (
    <EmptyState title="No runs in this time" action={action}>
      The last run or slot of {listed.name} was at <Moment at={listed.last_at} />.
    </EmptyState>
  );
}

/** It keeps asking, which costs little, so that a first run appears by itself. */
function NoRuns({ name, listed }: { name: string; listed?: HistoryName }): JSX.Element {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || refreshAll(), WHILE_EMPTY_EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <section>
      {listed ? (
        <NothingInRange listed={listed} />
      ) : (
        <EmptyState title={`${name} has no history`}>
          No run of that name has measured anything, and sweeps are left out.{" "}
          <a href={addresses.runs({ name })}>See its runs.</a>
        </EmptyState>
      )}
    </section>
  );
}

/** The histories wait for the name's last run, on which the usual range depends. */
export function NamedHistory({ name }: { name: string }): JSX.Element {
  const names = useNames({ name });
  const listed = names.data?.names[0];
  const choices = useChoices(useLatestWeek(listed));
  const compares = useLocation().query.get("compare") !== "off";
  const trend = useHistory(choices, names.data ? TREND : null);
  const earlier = useHistory(choices, names.data && compares ? { ...TREND, earlier: "7d" } : null);
  const heatMap = useHistory(choices, names.data ? {} : null);
  const hasOneError = trend.error && !trend.data && !heatMap.data;
  return (
    <>
      <Toolbar choices={choices} metric={trend.data?.metric} />
      <Loaded resource={names} subject="the history" isCards>
        {() => (
          <>
            {hasNoRuns(trend) ? (
              <NoRuns name={name} listed={listed} />
            ) : (
              <TrendCard trend={trend} earlier={earlier} compares={compares} />
            )}
            {!hasOneError && <HeatMapCard choices={choices} history={heatMap} trend={trend.data} />}
          </>
        )}
      </Loaded>
    </>
  );
}
