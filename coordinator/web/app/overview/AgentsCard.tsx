// How many agents are connected, and which are gone with none in their place.
import { Card } from "../../components/Card";
import { StatusMark } from "../../components/StatusMark";
import { counted } from "../../text/numbers";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { RelativeTime } from "../controls/Moment";
import { addresses } from "../navigation/addresses";

interface DepartedAgent {
  name: string;
  region: string;
  state: "stopped" | "lost" | "replaced";
  last_seen_at: number;
}

export interface AgentList {
  agents: { region: string }[];
  departed: DepartedAgent[];
}

const MOST_LISTED = 5;

function Row({ agent }: { agent: DepartedAgent }): JSX.Element {
  return (
    <li>
      <div>
        {agent.name} in {agent.region}
        <span className="faint">
          last seen <RelativeTime at={agent.last_seen_at} />
        </span>
      </div>
      <StatusMark status={agent.state === "lost" ? "missed" : "unjudged"} text={agent.state} />
    </li>
  );
}

function Agents({ list: { agents, departed } }: { list: AgentList }): JSX.Element {
  const regions = new Set(agents.map(({ region }) => region));
  const gone = departed
    .filter(({ state }) => state !== "replaced")
    .sort((one, other) => other.last_seen_at - one.last_seen_at);
  return (
    <>
      <p className="overview-count">
        {agents.length > 0
          ? `${agents.length} connected, in ${counted(regions.size, "region")}`
          : "None connected"}
        {gone.length > 0 && `; ${gone.length} gone`}
      </p>
      <ul className="overview-list">
        {gone.slice(0, MOST_LISTED).map((agent, index) => (
          <Row key={index} agent={agent} />
        ))}
      </ul>
      {gone.length > MOST_LISTED && <p className="note">And {gone.length - MOST_LISTED} more.</p>}
    </>
  );
}

export function AgentsCard({ resource }: { resource: Resource<AgentList> }): JSX.Element {
  return (
    <Card title="Agents" actions={<a href={addresses.agents()}>All agents</a>}>
      <Loaded resource={resource} subject="the agents" height={30}>
        {(list) => <Agents list={list} />}
      </Loaded>
    </Card>
  );
}
