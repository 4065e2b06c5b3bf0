// Is anything wrong, where, and since when.
import { Fleet, useFleet } from "../agents/agents";
import { GettingStarted } from "../agents/GettingStarted";
import { Run } from "../api/runs";
import { FleetStatus, isOutOfDate, lacksOnlySetup, useFleetStatus } from "../api/status";
import { Resource, useResource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { Screen } from "../shell/Screen";
import { AgentsCard } from "./AgentsCard";
import { LatestRunsCard } from "./LatestRunsCard";
import { LiveRunsCard } from "./LiveRunsCard";
import { MatricesCard } from "./MatricesCard";
import "./Overview.css";
import { ProblemsCard } from "./ProblemsCard";
import { NoAnswerBanner, StatusBanner, WelcomeBanner } from "./StatusBanner";
import { useHeldWhilePointing } from "./use_held_while_pointing";

const POLLING = { everyMs: 2000 };
const LIVE_POLLING = { everyMs: 1000 };
const LATEST_RUNS = "runs?steps=false&status=complete,incomplete,failed&limit=6";

interface Activity {
  agents: Resource<Fleet>;
  live: Resource<{ runs: Run[] }>;
  latest: Resource<{ runs: Run[] }>;
}

function useActivity(): Activity {
  return {
    agents: useFleet(),
    live: useResource("runs?live=true", LIVE_POLLING),
    latest: useResource(LATEST_RUNS, POLLING),
  };
}

function hasNoAgent({ agents }: Activity): boolean {
  return agents.data?.agents.length === 0;
}

function hasNoRun({ live, latest }: Activity): boolean {
  return live.data?.runs.length === 0 && latest.data?.runs.length === 0;
}

function isWaiting({ agents, live, latest }: Activity): boolean {
  return [agents, live, latest].some(({ data, error }) => !data && !error);
}

function Answer({ status, isNew }: { status: FleetStatus; isNew: boolean }): JSX.Element {
  if (isOutOfDate(useFleetStatus())) return <NoAnswerBanner />;
  return isNew ? <WelcomeBanner /> : <StatusBanner status={status} />;
}

/**
 * A problem that comes or goes moves nothing that the user aims at: the runs have a column of their
 * own, and the list of problems waits while the pointer moves below it.
 */
function Columns({ status, activity }: { status: FleetStatus; activity: Activity }): JSX.Element {
  const isNew = lacksOnlySetup(status) && hasNoRun(activity);
  const needsSetup = hasNoAgent(activity) || status.schedules.length === 0;
  const { held: problems, onPointerMove } = useHeldWhilePointing(status.problems);
  return (
    <div className="overview">
      <div className="overview-column">
        <Answer status={status} isNew={isNew} />
        {!isNew && problems.length > 0 && <ProblemsCard problems={problems} />}
        <div className="overview-column" onPointerMove={onPointerMove}>
          {status.schedules.length > 0 && <MatricesCard schedules={status.schedules} />}
          {needsSetup && <GettingStarted />}
        </div>
      </div>
      <div className="overview-column">
        <LiveRunsCard resource={activity.live} />
        <LatestRunsCard resource={activity.latest} />
        <AgentsCard resource={activity.agents} />
      </div>
    </div>
  );
}

export function OverviewScreen(): JSX.Element {
  const { data, error } = useFleetStatus();
  const activity = useActivity();
  // Whether a server is new is known only once every answer has come.
  const isUndecided = data !== undefined && lacksOnlySetup(data) && isWaiting(activity);
  const shown = isUndecided ? undefined : data;
  return (
    <Screen title="Overview">
      {error && !shown ? (
        <NoAnswerBanner />
      ) : (
        <Loaded resource={{ data: shown }} subject="the status" isCards>
          {(status) => <Columns status={status} activity={activity} />}
        </Loaded>
      )}
    </Screen>
  );
}
