// How many agents are connected, and which are silent, or gone with none in their place.
import { Card } from "../../components/Card";
import { StatusMark } from "../../components/StatusMark";
import { Agent, Fleet, summaryOf } from "../agents/agents";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { RelativeTime } from "../controls/Moment";
import { addresses } from "../navigation/addresses";

const MOST_LISTED = 5;

function Row({ agent: { name, region, state, last_seen_at } }: { agent: Agent }): JSX.Element {
  const isFault = state === "lost" || state === "silent";
  return (
    <li>
      <div>
        {name === region ? name : `${name} in ${region}`}
        <span className="faint">
          last seen <RelativeTime at={last_seen_at} />
        </span>
      </div>
      <StatusMark status={isFault ? "missed" : "unjudged"} text={state} />
    </li>
  );
}

function Agents({ fleet: { agents, departed } }: { fleet: Fleet }): JSX.Element {
  const gone = departed
    .filter(({ state }) => state !== "replaced")
    .sort((one, other) => other.last_seen_at - one.last_seen_at);
  const listed = [...agents.filter(({ state }) => state === "silent"), ...gone];
  return (
    <>
      <p className="overview-count">{summaryOf({ agents, departed: gone })} </p>
      <ul className="overview-list">
        {listed.slice(0, MOST_LISTED).map((agent, index) => (
          <Row key={index} agent={agent} />
        ))}
      </ul>
      {listed.length > MOST_LISTED && (
        <p className="note">And {listed.length - MOST_LISTED} more.</p>
      )}
    </>
  );
}

export function AgentsCard({ resource }: { resource: Resource<Fleet> }): JSX.Element {
  return (
    <Card title="Agents" actions={<a href={addresses.agents()}>All agents</a>}>
      <Loaded resource={resource} subject="the agents" height={30}>
        {(fleet) => <Agents fleet={fleet} />}
      </Loaded>
    </Card>
  );
}
