// Which screen each address shows.
import { AgentsScreen } from "../agents/AgentsScreen";
import { EditScheduleScreen } from "../editor/EditScheduleScreen";
import { NewRunScreen } from "../editor/NewRunScreen";
import { HistoryScreen } from "../history/HistoryScreen";
import { OverviewScreen } from "../overview/OverviewScreen";
import { RunScreen } from "../run/RunScreen";
import { ComparisonScreen } from "../runs/ComparisonScreen";
import { RunsScreen } from "../runs/RunsScreen";
import { ScheduleScreen } from "../schedules/ScheduleScreen";
import { SchedulesScreen } from "../schedules/SchedulesScreen";
import { UnknownScreen } from "./UnknownScreen";

export type Tab = "Overview" | "Runs" | "Schedules" | "History" | "Agents";

interface Route {
  /** Its one group, if it has one, is handed to `draw`. */
  pattern: RegExp;
  tab?: Tab;
  draw: (parameter: string) => JSX.Element;
}

const ROUTES: Route[] = [
  { pattern: /^\/$/, tab: "Overview", draw: () => <OverviewScreen /> },
  { pattern: /^\/runs$/, tab: "Runs", draw: () => <RunsScreen /> },
  { pattern: /^\/runs\/([^/]+)$/, tab: "Runs", draw: (run) => <RunScreen reference={run} /> },
  { pattern: /^\/compare$/, tab: "Runs", draw: () => <ComparisonScreen /> },
  { pattern: /^\/new$/, draw: () => <NewRunScreen /> },
  { pattern: /^\/schedules$/, tab: "Schedules", draw: () => <SchedulesScreen /> },
  {
    pattern: /^\/schedules\/([^/]+)$/,
    tab: "Schedules",
    draw: (name) => <ScheduleScreen name={name} />,
  },
  {
    pattern: /^\/schedules\/([^/]+)\/edit$/,
    tab: "Schedules",
    draw: (name) => <EditScheduleScreen name={name} />,
  },
  { pattern: /^\/history$/, tab: "History", draw: () => <HistoryScreen /> },
  { pattern: /^\/agents$/, tab: "Agents", draw: () => <AgentsScreen /> },
];

/** A link that was cut short may end inside an escape. */
function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function screenAt(path: string): { tab?: Tab; screen: JSX.Element } {
  for (const { pattern, tab, draw } of ROUTES) {
    const match = pattern.exec(path);
    if (match) return { tab, screen: draw(decode(match[1] ?? "")) };
  }
  return { screen: <UnknownScreen /> };
}
