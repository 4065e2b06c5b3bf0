// Agents and invites, as GET /agents and GET /invites give them.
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
  /** Cores in use. */
  cpu: number;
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

/** Several machines may share one invite. */
export function connectedWith(invite: Invite | NewInvite, { agents }: Fleet): ConnectedAgent[] {
  return agents.filter(
    ({ name, region, has_invite }) =>
      has_invite && name === invite.name && region === invite.region,
  );
}
