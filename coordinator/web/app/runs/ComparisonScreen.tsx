// Two or more runs against the first of them.
import { Comparison } from "../../comparison/comparison";
import { ComparisonView } from "../../comparison/ComparisonView";
import { RunAddressContext } from "../../comparison/RunNumber";
import { Query, withQuery } from "../api/client";
import { isLive, pathOfRuns, Run, RunList } from "../api/runs";
import { Resource, useResource } from "../api/use_resource";
import { DownloadLink } from "../controls/DownloadLink";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import { Screen } from "../shell/Screen";
import { ComparedRuns } from "./ComparedRuns";
import { MissingRuns, problemOf, Refusal } from "./ComparisonRefusals";

const PARENT = { title: "Runs", address: addresses.runs() };

/** A comparison reads every record of its runs. */
const COMPARISON_TIMEOUT_MS = 5 * 60_000;
const LIVE_RUNS_EVERY_MS = 2000;

const FORMATS = { html: "HTML", md: "Markdown", json: "JSON" };

function pathOf(ids: number[], query?: Query): string {
  return withQuery("comparison", { runs: ids.map(String), ...query });
}

function Downloads({ ids }: { ids: number[] }): JSX.Element {
  const links = Object.entries(FORMATS).map(([format, title]) => (
    <DownloadLink
      key={format}
      className="button"
      path={pathOf(ids, { format })}
      fileName={`ttfleet-comparison-${ids.join("-")}.${format}`}
      label={`Download ${title}`}
    >
      ↓ {title}
    </DownloadLink>
  ));
  return <>{links}</>;
}

function Result({ resource }: { resource: Resource<Comparison> }): JSX.Element {
  return (
    <Loaded resource={resource} subject="the comparison" height={400} isCards>
      {(comparison) => (
        <RunAddressContext.Provider value={addresses.run}>
          <ComparisonView comparison={comparison} />
        </RunAddressContext.Provider>
      )}
    </Loaded>
  );
}

/**
 * The path's fragment is not sent. It changes when a run ends, so that the comparison is made
 * again, and the one of its unfinished figures does not stay meanwhile.
 */
function FoundRuns({ runs }: { runs: Run[] }): JSX.Element {
  const ids = runs.map(({ id }) => id);
  const path = `${pathOf(ids)}#live=${runs.filter(isLive).length}`;
  const resource = useResource<Comparison>(path, { timeoutMs: COMPARISON_TIMEOUT_MS });
  return (
    <Screen title="Comparison" parent={PARENT} actions={resource.data && <Downloads ids={ids} />}>
      <ComparedRuns runs={runs} />
      <Result resource={resource} />
    </Screen>
  );
}

function ComparisonOf({ ids }: { ids: number[] }): JSX.Element {
  const listed = useResource<RunList>(pathOfRuns(ids), {
    everyMs: ({ runs }) => (runs.some(isLive) ? LIVE_RUNS_EVERY_MS : undefined),
  });
  const runs = ids.flatMap((id) => listed.data?.runs.find((run) => run.id === id) ?? []);
  if (runs.length === ids.length) return <FoundRuns runs={runs} />;
  return (
    <Screen title="Comparison" parent={PARENT}>
      <Loaded resource={listed} subject="the runs" isCards>
        {() => <MissingRuns ids={ids} runs={runs} />}
      </Loaded>
    </Screen>
  );
}

export function ComparisonScreen(): JSX.Element {
  const { query } = useLocation();
  const words = query.getAll("runs").flatMap((text) => text.split(/[,\s]+/).filter(Boolean));
  const problem = problemOf(words);
  if (!problem) return <ComparisonOf ids={words.map(Number)} />;
  return (
    <Screen title="Comparison" parent={PARENT}>
      <Refusal title="Nothing to compare">{problem}</Refusal>
    </Screen>
  );
}
