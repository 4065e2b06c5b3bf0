// The address of every screen. They are fragments, so they work wherever a proxy puts the app.
import { Query, withQuery } from "../api/client";

const encode = encodeURIComponent;

export const addresses = {
  overview: (): string => "#/",
  /** The query's names are those of GET /runs. */
  runs: (query?: Query): string => withQuery("#/runs", query),
  run: (id: number | string, query?: Query): string => withQuery(`#/runs/${encode(id)}`, query),
  comparison: (runs: number[]): string => withQuery("#/compare", { runs: runs.join(",") }),
  newRun: (): string => "#/new",
  runAgain: (id: number): string => withQuery("#/new", { run: id }),
  schedules: (): string => "#/schedules",
  schedule: (name: string, query?: Query): string =>
    withQuery(`#/schedules/${encode(name)}`, query),
  newSchedule: (): string => withQuery("#/new", { as: "schedule" }),
  editSchedule: (name: string): string => `#/schedules/${encode(name)}/edit`,
  history: (query?: Query): string => withQuery("#/history", query),
  agents: (): string => "#/agents",
};
