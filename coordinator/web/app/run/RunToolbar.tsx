import { addressWith } from "../navigation/location";
import "./RunToolbar.css";
import { isCut, useWindow, windowText } from "./window";
import { WindowForm } from "./WindowForm";

export const TABS = ["report", "requests"] as const;
export type Tab = (typeof TABS)[number];

/** It stays in sight, so that a window is not forgotten further down. */
export function RunToolbar({ tab }: { tab: Tab }): JSX.Element {
  const cut = useWindow();
  const current = (own: Tab): "page" | undefined => (own === tab ? "page" : undefined);
  return (
    <div className={isCut(cut) ? "run-toolbar cut" : "run-toolbar"}>
      <nav aria-label="Parts of the run">
        <a href={addressWith({ tab: null })} aria-current={current("report")}>
          Report
        </a>
        <a href={addressWith({ tab: "requests" })} aria-current={current("requests")}>
          Requests
        </a>
      </nav>
      <strong role="status">{isCut(cut) && `Window: ${windowText(cut)}`}</strong>
      <WindowForm />
    </div>
  );
}
