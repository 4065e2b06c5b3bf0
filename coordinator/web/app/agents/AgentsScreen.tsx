// The fleet: each agent's state, the invites, and how to add an agent.
import { Card } from "../../components/Card";
import { UNKNOWN } from "../../text/numbers";
import { Resource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { Screen } from "../shell/Screen";
import { Fleet, summaryOf, useFleet } from "./agents";
import "./Agents.css";
import { AgentTable } from "./AgentTable";
import { HowToConnect, INVITE_ADDRESS } from "./HowToConnect";
import { InvitesCard } from "./InvitesCard";
import { Inviting } from "./Inviting";
import { Server, useServer } from "./server";

const CLOCK_NOTE =
  "Clock error is how far off an agent's requests may lie on a run's timeline. It affects no latency.";

function Facts({ fleet, server }: { fleet?: Fleet; server?: Server }): JSX.Element {
  return (
    <>
      <span>{fleet ? summaryOf(fleet) : UNKNOWN}</span>
      {server && <span className="tag">serve {server.version}</span>}
    </>
  );
}

function FleetCard({ fleet, server }: { fleet: Resource<Fleet>; server?: Server }): JSX.Element {
  return (
    <Card title="Fleet">
      <Loaded resource={fleet} subject="the agents" height={120}>
        {(data) =>
          data.agents.length + data.departed.length === 0 ? (
            <EmptyState title="No agent has joined">
              Agents make the load and time it, each from its own region. Nothing can be measured
              until one joins.
            </EmptyState>
          ) : (
            <>
              <AgentTable fleet={data} serveVersion={server?.version} />
              <p className="note">{CLOCK_NOTE}</p>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function AddAgentCard({ server }: { server: Resource<Server> }): JSX.Element {
  return (
    <Card title="Add an agent">
      <div className="agents-help">
        <Loaded resource={server} subject="how serve was started" height={60}>
          {(data) => <HowToConnect server={data} />}
        </Loaded>
      </div>
    </Card>
  );
}

export function AgentsScreen(): JSX.Element {
  const fleet = useFleet();
  const server = useServer();
  const currentFleet = fleet.error ? undefined : fleet.data;
  const invite = server.data?.invite_refusal === null && (
    <a className="button" href={INVITE_ADDRESS}>
      Invite an agent
    </a>
  );
  return (
    <Screen
      title="Agents"
      facts={<Facts fleet={fleet.data} server={server.data} />}
      actions={invite}
    >
      <FleetCard fleet={fleet} server={server.data} />
      {server.data?.fleet_folder && (
        <InvitesCard fleet={currentFleet} revokeRefusal={server.data.revoke_refusal} />
      )}
      <AddAgentCard server={server} />
      <Inviting server={server.data} fleet={currentFleet} />
    </Screen>
  );
}
