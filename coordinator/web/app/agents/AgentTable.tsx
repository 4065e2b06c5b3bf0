// Every agent, connected or gone. One that leaves keeps its row, so that nothing below it moves.
import { Status, StatusMark } from "../../components/StatusMark";
import { Column, Table } from "../../components/Table";
import { counted, figure, isKnown, UNKNOWN } from "../../text/numbers";
import { utcTime } from "../../text/times";
import { useCanChange } from "../api/access";
import { call } from "../api/client";
import { askToConfirm } from "../controls/confirmation";
import { RelativeTime } from "../controls/Moment";
import { Agent, DepartedAgent, Fleet, hasLeft } from "./agents";

const MARKS: Record<Agent["state"], Status> = {
  connected: "ok",
  silent: "missed",
  lost: "down",
  stopped: "no_data",
  replaced: "no_data",
  revoked: "no_data",
};

function detailOf(agent: Agent): string {
  if (hasLeft(agent)) return agent.reason;
  return agent.state === "silent" ? "its heartbeat is overdue" : `from ${agent.address}`;
}

function State({ agent }: { agent: Agent }): JSX.Element {
  return (
    <>
      <StatusMark status={MARKS[agent.state]} text={agent.state} />
      <span className="agents-detail">{detailOf(agent)}</span>
    </>
  );
}

function Version({ agent, ofServe }: { agent: Agent; ofServe?: string }): JSX.Element {
  const differs = agent.version && ofServe && agent.version !== ofServe;
  return (
    <>
      {agent.version ?? UNKNOWN}
      {differs && <span className="agents-detail">≠ serve's</span>}
    </>
  );
}

/** A silent agent's last figures are not current, so it shows none. */
function clockError(agent: Agent): string {
  const bound = agent.state === "connected" ? agent.clock_error_ms : null;
  return isKnown(bound) ? `± ${figure(bound)} ms` : UNKNOWN;
}

function Load({ agent }: { agent: Agent }): JSX.Element {
  if (agent.state !== "connected") return <>{UNKNOWN}</>;
  if (agent.runs === 0) return <>idle</>;
  return (
    <>
      {figure(agent.in_flight)} in flight
      <span className="agents-detail">
        {counted(agent.runs, "run")}
        {isKnown(agent.cpu) && `, ${Math.round(100 * agent.cpu)}% CPU`}
      </span>
    </>
  );
}

function LastSeen({ agent }: { agent: Agent }): JSX.Element {
  return (
    <>
      <RelativeTime at={agent.last_seen_at} />
      {hasLeft(agent) && <span className="agents-detail">{utcTime(agent.last_seen_at)} UTC</span>}
    </>
  );
}

/** The API forgets by name or by region, so one name may stand for several rows. */
function askToForget(name: string, departed: DepartedAgent[]): void {
  const meant = departed.filter((agent) => agent.name === name || agent.region === name);
  const names = meant.map((agent) => `${agent.name} in ${agent.region}`).join(", ");
  const subject = meant.length > 1 ? `${meant.length} agents that left` : name;
  askToConfirm({
    title: `Forget ${subject}?`,
    detail: `This takes ${names} off the list. Results are kept, and no invite is revoked.`,
    purpose: `forget ${subject}`,
    action: async () => {
      const path = `agents/${encodeURIComponent(name)}`;
      const { removed } = await call<{ removed: number }>("DELETE", path);
      return `Forgot ${counted(removed, "agent")}.`;
    },
  });
}

function forgetColumn(departed: DepartedAgent[]): Column<Agent> {
  return {
    title: "Forget",
    heading: <span className="visually-hidden">Forget</span>,
    width: "78px",
    cell: (agent) =>
      hasLeft(agent) && (
        <button
          className="button small"
          aria-label={`Forget ${agent.name}`}
          onClick={() => askToForget(agent.name, departed)}
        >
          Forget
        </button>
      ),
  };
}

function columnsFor(serveVersion?: string): Column<Agent>[] {
  const columns: Column<Agent>[] = [
    { title: "Agent", width: "13%", cell: ({ name }) => name },
    { title: "Region", width: "11%", cell: ({ region }) => region },
    { title: "State", cell: (agent) => <State agent={agent} /> },
    {
      title: "Version",
      width: "10%",
      cell: (agent) => <Version agent={agent} ofServe={serveVersion} />,
    },
    { title: "Clock error", width: "9%", cell: clockError },
    { title: "Load", width: "11%", cell: (agent) => <Load agent={agent} /> },
    { title: "Last seen", width: "14%", cell: (agent) => <LastSeen agent={agent} /> },
  ];
  return columns.map((column) => ({ ...column, isText: true }));
}

function byRegionAndName(one: Agent, other: Agent): number {
  return one.region.localeCompare(other.region) || one.name.localeCompare(other.name);
}

/** Replicas have the same name, so each key also holds how many of that name came before. */
function keysOf(agents: Agent[]): Map<Agent, string> {
  const counts = new Map<string, number>();
  return new Map(
    agents.map((agent) => {
      const name = `${agent.region}/${agent.name}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return [agent, `${name}/${counts.get(name)}`];
    }),
  );
}

export function AgentTable(props: { fleet: Fleet; serveVersion?: string }): JSX.Element {
  const { agents, departed } = props.fleet;
  const rows = [...agents, ...departed].sort(byRegionAndName);
  const keys = keysOf(rows);
  const controls = useCanChange() ? [forgetColumn(departed)] : [];
  return (
    <div className="agents-table agents-fleet">
      <Table
        columns={[...columnsFor(props.serveVersion), ...controls]}
        rows={rows}
        keyOf={(agent) => keys.get(agent) ?? agent.name}
        isBad={({ state }) => state === "lost" || state === "silent"}
      />
    </div>
  );
}
