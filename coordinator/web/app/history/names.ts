// The names that have a history, as GET /history gives them.
import { Query, withQuery } from "../api/client";
import { Resource, useResource } from "../api/use_resource";

export interface HistoryName {
  name: string;
  is_scheduled: boolean;
  /** Of its last run that measured something, or its schedule's last slot. */
  last_at: number;
}

export interface HistoryNames {
  names: HistoryName[];
  has_more: boolean;
}

const WHILE_NONE_EVERY_MS = 3000;

/** It keeps asking while there is none, so that a first run appears by itself. */
export function useNames(query: Query): Resource<HistoryNames> {
  return useResource<HistoryNames>(withQuery("history", query), {
    everyMs: ({ names }) => (names.length === 0 ? WHILE_NONE_EVERY_MS : undefined),
  });
}
