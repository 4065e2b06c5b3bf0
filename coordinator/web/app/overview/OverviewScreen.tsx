// Is anything wrong, where, and since when.
import { GettingStarted } from "../agents/GettingStarted";
import { Run } from "../api/runs";
import { FleetStatus, lacksOnlySetup, useFleetStatus } from "../api/status";
import { Resource, useResource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { Screen } from "../shell/Screen";
import { AgentList, AgentsCard } from "./AgentsCard";
import { LatestRunsCard } from "./LatestRunsCard";
import { LiveRunsCard } from "./LiveRunsCard";
import { MatricesCard } from "./MatricesCard";
import "./Overview.css";
import { ProblemsCard } from "./ProblemsCard";
import { NoAnswerBanner, StatusBanner, WelcomeBanner } from "./StatusBanner";

const POLLING = { everyMs: 2000 };
const LIVE_POLLING = { everyMs: 1000 };
const LATEST_RUNS = "runs?steps=false&status=complete,incomplete,failed&limit=6";

interface Fleet {
  agents: Resource<AgentList>;
  live: Resource<{ runs: Run[] }>;
  latest: Resource<{ runs: Run[] }>;
}

function useFleet(): Fleet {
  return {
    agents: useResource("agents", POLLING),
    live: useResource("runs?live=true", LIVE_POLLING),
    latest: useResource(LATEST_RUNS, POLLING),
  };
}

function hasNoAgent({ agents }: Fleet): boolean {
  return agents.data?.agents.length === 0;
}

function hasNoRun({ live, latest }: Fleet): boolean {
  return live.data?.runs.length === 0 && latest.data?.runs.length === 0;
}

function isWaiting({ agents, live, latest }: Fleet): boolean {
  return [agents, live, latest].some(({ data, error }) => !data && !error);
}

/** The runs have a column of their own, so that no problem that comes or goes can move them. */
function Columns({ status, fleet }: { status: FleetStatus; fleet: Fleet }): JSX.Element {
  const { error } = useFleetStatus();
  const needsSetup = hasNoAgent(fleet) || (hasNoRun(fleet) && status.schedules.length === 0);
  return (
    <div className="overview">
      <div className="overview-column">
        {error ? <NoAnswerBanner /> : <StatusBanner status={status} />}
        {status.problems.length > 0 && <ProblemsCard problems={status.problems} />}
        {status.schedules.length > 0 && <MatricesCard schedules={status.schedules} />}
        {needsSetup && <GettingStarted />}
      </div>
      <div className="overview-column">
        <LiveRunsCard resource={fleet.live} />
        <LatestRunsCard resource={fleet.latest} />
        <AgentsCard resource={fleet.agents} />
      </div>
    </div>
  );
}

/** Whether a server is new is known only once every answer has come, so until then it waits. */
function Content({ fleet }: { fleet: Fleet }): JSX.Element {
  const { data, error } = useFleetStatus();
  if (!data && error) return <NoAnswerBanner />;
  const mayBeNew = data !== undefined && !error && lacksOnlySetup(data);
  if (mayBeNew && hasNoRun(fleet)) {
    return (
      <>
        <WelcomeBanner />
        <GettingStarted />
      </>
    );
  }
  return (
    <Loaded resource={mayBeNew && isWaiting(fleet) ? {} : { data }} subject="the status" isCards>
      {(status) => <Columns status={status} fleet={fleet} />}
    </Loaded>
  );
}

export function OverviewScreen(): JSX.Element {
  return (
    <Screen title="Overview">
      <Content fleet={useFleet()} />
    </Screen>
  );
}
