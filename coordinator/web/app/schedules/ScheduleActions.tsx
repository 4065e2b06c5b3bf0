// What the full token can do to a schedule.
import { useState } from "react";

import { call, withQuery } from "../api/client";
import { ActionButton } from "../controls/ActionButton";
import { askToConfirm } from "../controls/confirmation";
import { Dialog } from "../controls/Dialog";
import { perform } from "../controls/notices";
import { Select } from "../controls/Select";
import { addresses } from "../navigation/addresses";
import { navigate } from "../navigation/location";
import { Schedule, schedulePath } from "./schedule";

const PAUSE_LENGTHS = [
  ["", "Until it is resumed"],
  ["15m", "15 minutes"],
  ["1h", "1 hour"],
  ["4h", "4 hours"],
  ["1d", "1 day"],
  ["7d", "1 week"],
] as const;

async function runNow(name: string): Promise<string> {
  await call("POST", `${schedulePath(name)}/run`);
  return `A run of ${name} is starting.`;
}

async function pause(name: string, length: string): Promise<string> {
  await call("POST", withQuery(`${schedulePath(name)}/pause`, { for: length }));
  return `${name} is paused.`;
}

async function resume(name: string): Promise<string> {
  await call("POST", `${schedulePath(name)}/resume`);
  return `${name} is resumed.`;
}

function askToRemove(name: string): void {
  askToConfirm({
    title: `Remove the schedule ${name}?`,
    detail: "Its spec and its slots are deleted, and its alerts closed. Its runs are kept.",
    purpose: "remove the schedule",
    action: async () => {
      await call("DELETE", schedulePath(name));
      navigate(addresses.schedules(), { replaces: true });
      return `${name} is removed.`;
    },
  });
}

function PauseDialog({ name, onClose }: { name: string; onClose: () => void }): JSX.Element {
  const [length, setLength] = useState("");
  const confirm = (): void => {
    onClose();
    void perform(`pause ${name}`, () => pause(name, length));
  };
  return (
    <Dialog title={`Pause ${name}?`} onClose={onClose}>
      <p>Its slots are skipped and its alerts closed. A run in progress goes on.</p>
      <Select label="For how long" options={PAUSE_LENGTHS} value={length} onChange={setLength} />
      <div className="actions">
        <button className="button" onClick={onClose}>
          Cancel
        </button>
        <button className="button primary" onClick={confirm}>
          Pause
        </button>
      </div>
    </Dialog>
  );
}

/** One button does both, so that the focus stays on it. */
function PauseButton({ schedule: { name, state } }: { schedule: Schedule }): JSX.Element {
  const [isAsking, setIsAsking] = useState(false);
  const isPaused = state === "paused";
  const press = (): void => {
    if (isPaused) void perform(`resume ${name}`, () => resume(name));
    else setIsAsking(true);
  };
  return (
    <>
      <button className="button schedule-pause" onClick={press}>
        {isPaused ? "Resume" : "Pause"}
      </button>
      {isAsking && <PauseDialog name={name} onClose={() => setIsAsking(false)} />}
    </>
  );
}

export function ScheduleActions({ schedule }: { schedule: Schedule }): JSX.Element {
  const { name, state, source } = schedule;
  return (
    <>
      {(state === "active" || state === "paused") && (
        <ActionButton purpose={`run ${name}`} action={() => runNow(name)}>
          Run now
        </ActionButton>
      )}
      {state !== "ended" && <PauseButton schedule={schedule} />}
      {source === "api" && (
        <>
          <a className="button" href={addresses.editSchedule(name)}>
            Edit
          </a>
          <button className="button danger" onClick={() => askToRemove(name)}>
            Remove
          </button>
        </>
      )}
    </>
  );
}
