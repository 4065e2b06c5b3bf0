import { useEffect, useRef } from "react";

import { FleetStatus, isOutOfDate, StatusContext } from "../api/status";
import { useResource } from "../api/use_resource";
import { Confirmations } from "../controls/confirmation";
import { Notices } from "../controls/notices";
import { useLocation } from "../navigation/location";
import { screenAt } from "../navigation/screens";
import { useScrollPosition } from "../navigation/use_scroll_position";
import { NoAnswerNotice } from "./NoAnswerNotice";
import { ScreenBoundary } from "./ScreenBoundary";
import "./Shell.css";
import { TopBar } from "./TopBar";

/** GET /status goes through the event loop of `serve`, so one that hangs is seen within 7 s. */
const STATUS_POLLING = { everyMs: 2000, timeoutMs: 5000, maxAgeMs: 10_000 };

/** What is on every screen. While `serve` does not answer, the screen loses its colours. */
export function Shell(): JSX.Element {
  const status = useResource<FleetStatus>("status", STATUS_POLLING);
  const { path } = useLocation();
  const { tab, screen } = screenAt(path);
  const main = useRef<HTMLElement>(null);
  useScrollPosition(path);
  useEffect(() => {
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <StatusContext.Provider value={status}>
      <TopBar tab={tab} />
      <main
        ref={main}
        tabIndex={-1}
        className={isOutOfDate(status) ? "screen out-of-date" : "screen"}
      >
        <ScreenBoundary key={path}>{screen}</ScreenBoundary>
      </main>
      <Notices>
        <NoAnswerNotice />
      </Notices>
      <Confirmations />
    </StatusContext.Provider>
  );
}
