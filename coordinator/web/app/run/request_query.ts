// Which requests the table lists. The address has the parameters of GET /runs/RUN/records.
import { RequestRecord } from "../../report/summary";
import { Maybe } from "../../text/numbers";
import { Query, withQuery } from "../api/client";
import { Run } from "../api/runs";
import { addressWith, changeQuery, useLocation } from "../navigation/location";

export interface ListedRequest extends RequestRecord {
  warmup: boolean | null;
  check: string | null;
  tpot_ms: Maybe;
  output_tokens: Maybe;
}

export interface RequestPage {
  total: number;
  records: ListedRequest[];
}

export const PAGE_SIZE = 50;

const NAMES = ["sort", "outcome", "region", "target", "search", "offset"] as const;

export type RequestQuery = Record<(typeof NAMES)[number], string>;

export function useRequestQuery(): RequestQuery {
  const { query } = useLocation();
  const given = Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
  return { ...(given as RequestQuery), sort: given.sort || "start" };
}

/** Another filter or order begins at its first page. */
export function changeList(changes: Partial<RequestQuery>, replaces = false): void {
  changeQuery({ offset: null, ...changes }, { replaces });
}

/** The table with just these choices, in the same window. */
export function listAddress(choices: Partial<RequestQuery>): string {
  const cleared = Object.fromEntries(NAMES.map((name) => [name, null]));
  return addressWith({ ...cleared, tab: "requests", ...choices });
}

export function pagePath(run: Run, query: Query): string {
  return withQuery(`runs/${run.id}/records`, { ...query, limit: PAGE_SIZE });
}

/** It asks for embeddings or rankings, so it has no TTFT and no output tokens. */
export function sendsDocuments(run: Run): boolean {
  return run.e2e_ms !== undefined;
}
