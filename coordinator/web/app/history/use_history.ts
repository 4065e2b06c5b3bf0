// Asks for a name's history.
import { History } from "../../history/history";
import { NOT_FOUND, Query, withQuery } from "../api/client";
import { Resource, useResource } from "../api/use_resource";
import { Choices } from "./choices";

const EVERY_MS = 60_000;

/** The first view of a large store makes its rollups. */
const TIMEOUT_MS = 300_000;

/** Longer ones cost too much to ask for again and again. */
const RENEWED_RANGES = ["24h", "7d", "14d", "30d"];

/** `changes` take the place of some choices. With null, it asks nothing. */
export function useHistory(
  { name, ...choices }: Choices,
  changes: Query | null,
): Resource<History> {
  const query = { ...choices, fast: true, ...changes };
  const path = changes && withQuery(`history/${encodeURIComponent(name)}`, query);
  const everyMs = RENEWED_RANGES.includes(choices.from) ? EVERY_MS : undefined;
  return useResource<History>(path, { everyMs, timeoutMs: TIMEOUT_MS });
}

/** The answer was that nothing ran in that time. */
export function hasNoRuns({ error }: Resource<History>): boolean {
  return error?.status === NOT_FOUND;
}
