// What the web app adds to a report's views. The offline report has no host, and so no links.
import { createContext, useContext } from "react";

import { SelectRange } from "../components/chart/use_drag";
import { Statistic } from "./summary";

export interface Host {
  addressOfRequest: (id: string) => string;
  addressOfList: (kind: "slowest" | "failed") => string;
  /** In seconds since the start. */
  cutWindow: SelectRange;
  /** Of the wait over time, if the user has chosen one. */
  statistic?: Statistic;
  chooseStatistic: (statistic: Statistic) => void;
}

export const HostContext = createContext<Host | undefined>(undefined);

export function useHost(): Host | undefined {
  return useContext(HostContext);
}
