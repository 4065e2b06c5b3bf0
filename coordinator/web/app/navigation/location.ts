// Where the user is, read from the page's address and written to it.
import { useMemo, useSyncExternalStore } from "react";

import { Query, withQuery } from "../api/client";

export interface AppLocation {
  /** Such as "/runs/12", still encoded. */
  path: string;
  query: URLSearchParams;
}

function parse(hash: string): AppLocation {
  const [path, ...query] = hash.slice(1).split("?");
  return { path: path || "/", query: new URLSearchParams(query.join("?")) };
}

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useLocation(): AppLocation {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parse(hash), [hash]);
}

/** `replaces` leaves no step for the Back button, as suits each letter of a search. */
export function navigate(address: string, { replaces = false } = {}): void {
  if (address === location.hash) return;
  if (replaces) history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new Event("hashchange"));
}

/** This screen's address with those parameters changed. An empty one is removed. */
export function addressWith(changes: Query): string {
  const { path, query } = parse(location.hash);
  const kept = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return withQuery(`#${path}`, { ...kept, ...changes });
}

/** Stays on the screen, and keeps the focus and the scroll position. */
export function changeQuery(changes: Query, options?: { replaces: boolean }): void {
  navigate(addressWith(changes), options);
}
