// Turns a draft into a run or a schedule.
import { call, messageOf } from "../api/client";
import { Run } from "../api/runs";
import { askToConfirm } from "../controls/confirmation";
import { announceFailure } from "../controls/notices";
import { addresses } from "../navigation/addresses";
import { navigate } from "../navigation/location";
import { Problem } from "./problems";
import { isSet } from "./spec_reading";
import { Check, Submission } from "./use_check";
import { DraftEditing } from "./use_draft";

/** The schedule that is being edited. */
export interface Original {
  name: string;
  /** The keys that name the files that `serve` has for it. */
  storedFiles: string[];
}

/** Compiling may take a while, and a request that is given up may still start a run. */
const TIMEOUT_MS = 60_000;

/** The sweep is no key of the spec, so `serve` names it only in the words of its error. */
const SWEEP_ERROR = "--sweep: ";

export function submissionOf(draft: DraftEditing, original?: Original): Submission {
  const { text, spec, sweep, findsCapacity } = draft;
  if (original) {
    const keepsFiles = original.storedFiles.some((key) => isSet(spec, key));
    return { spec: text, replace: true, files_from: keepsFiles ? original.name : undefined };
  }
  if (isSet(spec, "schedule")) return { spec: text };
  return { spec: text, sweep: sweep.trim() || undefined, find_capacity: findsCapacity };
}

/** An edit may replace only the schedule that it began from, and must stay a schedule. */
export function problemIn({ error, schedule }: Check, original?: Original): Problem | undefined {
  const kind = "invalid";
  if (error?.cause.startsWith(SWEEP_ERROR))
    return { kind, key: "sweep", cause: error.cause.slice(SWEEP_ERROR.length) };
  if (error)
    return { kind, cause: error.cause, key: error.key ?? undefined, line: error.line ?? undefined };
  if (original && !schedule)
    return { kind, key: "schedule", cause: "A schedule needs its schedule section." };
  if (schedule?.replaces && schedule.name !== original?.name)
    return { kind, key: "name", cause: `there is already a schedule named ${schedule.name}` };
  return undefined;
}

async function addSchedule(body: Submission): Promise<string> {
  const options = { body, timeoutMs: TIMEOUT_MS };
  return (await call<{ name: string }>("POST", "schedules", options)).name;
}

async function rename(submission: Submission, oldName: string): Promise<string | void> {
  const name = await addSchedule({ ...submission, replace: false });
  try {
    await call("DELETE", `schedules/${encodeURIComponent(oldName)}`);
    return `${name} has taken the place of ${oldName}.`;
  } catch (cause) {
    return announceFailure(`remove ${oldName}, which now runs beside ${name}`, messageOf(cause));
  } finally {
    navigate(addresses.schedule(name));
  }
}

function askToRename(submission: Submission, oldName: string, name: string): void {
  askToConfirm({
    title: `Replace ${oldName} with ${name}?`,
    detail:
      `${name} is a new schedule: it is not paused, has spent nothing and has no slots yet. ` +
      `${oldName} is removed. Its runs and their history stay, under the old name.`,
    purpose: "rename the schedule",
    action: () => rename(submission, oldName),
  });
}

/** Goes to what it made, and gives the words that say so. `checked` has found no problem. */
export async function submit(
  body: Submission,
  { schedule }: Check,
  original?: Original,
): Promise<string | void> {
  if (!schedule) {
    const run = await call<Run>("POST", "runs", { body, timeoutMs: TIMEOUT_MS });
    return navigate(addresses.run(run.id));
  }
  if (original && schedule.name !== original.name)
    return askToRename(body, original.name, schedule.name);
  const name = await addSchedule(body);
  navigate(addresses.schedule(name));
  return `Saved the schedule ${name}.`;
}
