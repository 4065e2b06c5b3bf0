// How this `serve` was started, as GET /server gives it, and the addresses that follow from that.
import { Resource, useResource } from "../api/use_resource";

export interface Refusal {
  kind:
    | "no_fleet"
    | "read_only_token"
    | "not_writable"
    | "other_owner"
    | "no_authority_key"
    | "not_confidential";
  /** Why, and what to do instead. */
  text: string;
}

export interface Listening {
  address: string;
  /** Null if it listens on every interface, and has no --public-url. */
  dial_address: string | null;
}

export interface Server {
  version: string;
  has_local_agent: boolean;
  listen: Listening | null;
  fleet_folder: string | null;
  invite_refusal: Refusal | null;
  revoke_refusal: Refusal | null;
  keys: { variable: string; host: string }[];
}

/** `serve` may be started again with other flags. */
const SERVER_EVERY_MS = 5000;

export function useServer(): Resource<Server> {
  return useResource<Server>("server", { everyMs: SERVER_EVERY_MS });
}

/** Only an agent on the machine of `serve` can dial such an address. */
export function isLocalAddress(address: string): boolean {
  return /^(ipc:\/\/|(localhost|127(\.\d+){3}|\[::1\]):)/.test(address);
}

/** Where an agent dials. If `serve` cannot know, it is the host by which this page reached it. */
export function dialAddress({ address, dial_address }: Listening): string {
  if (dial_address) return dial_address;
  const port = address.slice(address.lastIndexOf(":"));
  if (!isLocalAddress(location.hostname + port)) return location.hostname + port;
  return (address.startsWith("[") ? "[::1]" : "127.0.0.1") + port;
}
