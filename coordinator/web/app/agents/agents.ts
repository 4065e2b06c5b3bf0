// Agents and invites, as GET /agents and GET /invites give them.
import { counted } from "../../text/numbers";
import { Resource, useResource } from "../api/use_resource";

interface KnownAgent {
  name: string;
  region: string;
  version: string | null;
  last_seen_at: number;
}

export interface ConnectedAgent extends KnownAgent {
  state: "connected" | "silent";
  address: string;
  has_invite: boolean;
  clock_error_ms: number | null;
  runs: number;
  in_flight: number;
  /** Cores in use. Null in its first second. */
  cpu: number | null;
}

export interface DepartedAgent extends KnownAgent {
  state: "stopped" | "lost" | "replaced" | "revoked";
  reason: string;
}

export type Agent = ConnectedAgent | DepartedAgent;

export interface Fleet {
  agents: ConnectedAgent[];
  departed: DepartedAgent[];
}

export interface Invite {
  name: string;
  region: string;
  made_at: number;
  revoked: boolean;
}

/** As POST /invites gives it, once. Its text holds a private key. */
export interface NewInvite {
  name: string;
  region: string;
  text: string;
}

const OTHER_STATES: Agent["state"][] = ["silent", "lost", "stopped", "replaced", "revoked"];

const FLEET_EVERY_MS = 1000;

/** Listing them checks each certificate, so it is asked seldom. */
const INVITES_EVERY_MS = 10_000;

export function useFleet(): Resource<Fleet> {
  return useResource<Fleet>("agents", { everyMs: FLEET_EVERY_MS });
}

export function useInvites(): Resource<{ invites: Invite[] }> {
  return useResource("invites", { everyMs: INVITES_EVERY_MS });
}

export function hasLeft(agent: Agent): agent is DepartedAgent {
  return "reason" in agent;
}

/** "3 connected in 2 regions, 1 lost". */
export function summaryOf({ agents, departed }: Fleet): string {
  const connected = agents.filter(({ state }) => state === "connected");
  const regions = new Set(connected.map(({ region }) => region));
  const others = OTHER_STATES.flatMap((state) => {
    const count = [...agents, ...departed].filter((agent) => agent.state === state).length;
    return count > 0 ? [`${count} ${state}`] : [];
  });
  const first =
    connected.length > 0
      ? `${connected.length} connected in ${counted(regions.size, "region")}`
      : "None connected";
  return [first, ...others].join(", ");
}

/** Several machines may share one invite. */
export function connectedWith(invite: Invite | NewInvite, { agents }: Fleet): ConnectedAgent[] {
  return agents.filter(
    ({ name, region, has_invite }) =>
      has_invite && name === invite.name && region === invite.region,
  );
}
