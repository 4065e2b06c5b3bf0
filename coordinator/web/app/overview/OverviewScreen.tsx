// Is anything wrong, where, and since when.
import { useRef } from "react";

import { Fleet, useFleet } from "../agents/agents";
import { GettingStarted } from "../agents/GettingStarted";
import { Run } from "../api/runs";
import { FleetStatus, lacksOnlySetup, useFleetStatus } from "../api/status";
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

/** Once the steps have been shown they stay until there is a schedule, which is the last of them. */
function useNeedsSetup(status: FleetStatus | undefined, activity: Activity): boolean {
  const hasBegun = useRef(false);
  const hasNoSchedule = status?.schedules.length === 0;
  hasBegun.current ||= hasNoSchedule && hasNoRun(activity);
  return hasNoAgent(activity) || (hasNoSchedule && hasBegun.current);
}

interface ColumnsProps {
  status: FleetStatus;
  activity: Activity;
  needsSetup: boolean;
}

/** The runs have a column of their own, so that no problem that comes or goes can move them. */
function Columns({ status, activity, needsSetup }: ColumnsProps): JSX.Element {
  const { error } = useFleetStatus();
  return (
    <div className="overview">
      <div className="overview-column">
        {error ? <NoAnswerBanner /> : <StatusBanner status={status} />}
        {status.problems.length > 0 && <ProblemsCard problems={status.problems} />}
        {status.schedules.length > 0 && <MatricesCard schedules={status.schedules} />}
        {needsSetup && <GettingStarted />}
      </div>
      <div className="overview-column">
        <LiveRunsCard resource={activity.live} />
        <LatestRunsCard resource={activity.latest} />
        <AgentsCard resource={activity.agents} />
      </div>
    </div>
  );
}

/** Whether a server is new is known only once every answer has come, so until then it waits. */
function Content({ activity }: { activity: Activity }): JSX.Element {
  const { data, error } = useFleetStatus();
  const needsSetup = useNeedsSetup(data, activity);
  if (!data && error) return <NoAnswerBanner />;
  const mayBeNew = data !== undefined && !error && lacksOnlySetup(data);
  if (mayBeNew && hasNoRun(activity)) {
    return (
      <>
        <WelcomeBanner />
        <GettingStarted />
      </>
    );
  }
  return (
    <Loaded resource={mayBeNew && isWaiting(activity) ? {} : { data }} subject="the status" isCards>
      {(status) => <Columns status={status} activity={activity} needsSetup={needsSetup} />}
    </Loaded>
  );
}

export function OverviewScreen(): JSX.Element {
  return (
    <Screen title="Overview">
      <Content activity={useActivity()} />
    </Screen>
  );
}
