import { useContext } from "react";

import { counted } from "../../text/numbers";
import { AccessContext, signOut } from "../api/access";
import { FleetStatus, lacksOnlySetup, useFleetStatus } from "../api/status";
import { Resource } from "../api/use_resource";
import { perform } from "../controls/notices";
import { addresses } from "../navigation/addresses";
import { Tab } from "../navigation/screens";
import { Logo } from "./Logo";
import "./TopBar.css";

const TAB_ADDRESSES: Record<Tab, string> = {
  Overview: addresses.overview(),
  Runs: addresses.runs(),
  Schedules: addresses.schedules(),
  History: addresses.history(),
  Agents: addresses.agents(),
};

function healthOf({ data, error, isOld }: Resource<FleetStatus>): { tone: string; text: string } {
  if (error) return { tone: "bad", text: "✗ No answer" };
  if (!data || isOld) return { tone: "unknown", text: "○ Connecting" };
  if (data.status === "ok") return { tone: "good", text: "✓ All is well" };
  if (data.status === "unknown") return { tone: "unknown", text: "○ Not all known" };
  if (lacksOnlySetup(data)) return { tone: "unknown", text: "○ Not set up" };
  const faults = data.problems.filter((problem) => problem.is_fault);
  return { tone: "bad", text: `✗ ${counted(faults.length, "fault")}` };
}

function Health(): JSX.Element {
  const status = useFleetStatus();
  const { tone, text } = healthOf(status);
  return (
    <a className={`health ${tone}`} href={addresses.overview()}>
      {text}
    </a>
  );
}

function Account(): JSX.Element {
  const access = useContext(AccessContext);
  return (
    <div className="account">
      {access.read_only ? (
        <span className="tag">read-only</span>
      ) : (
        <a className="button primary" href={addresses.newRun()}>
          New run
        </a>
      )}
      {access.needs_token && (
        <button className="button quiet" onClick={() => perform("sign out", signOut)}>
          Sign out
        </button>
      )}
    </div>
  );
}

export function TopBar({ tab }: { tab?: Tab }): JSX.Element {
  const { simulated } = useContext(AccessContext);
  return (
    <header className="top-bar">
      {simulated && (
        <p className="simulated">
          <strong>Simulated.</strong> This fleet, its targets and its past are made up.
        </p>
      )}
      <div className="top-bar-row">
        <a className="logo" href={addresses.overview()}>
          <Logo />
        </a>
        <nav aria-label="Screens">
          {Object.entries(TAB_ADDRESSES).map(([name, address]) => (
            <a key={name} href={address} aria-current={name === tab ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <Health />
        <Account />
      </div>
    </header>
  );
}
