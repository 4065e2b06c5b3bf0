// A listed run in words.
import { counted } from "../../text/numbers";
import { Run } from "../api/runs";

export function labelsOf({ labels }: Run): string[] {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`);
}

/** A target that was given no name is called by its host. */
export function targetTitleOf({ target_names: names, targets: urls }: Run, index: number): string {
  const name = names[index] ?? "";
  const host = /\/\/(?:[^/@]*@)?([^/?#]+)/.exec(urls[index] ?? "")?.[1];
  return name === "default" && host ? host : name;
}

/** What sets it apart from a single run that was started by hand, or else null. */
export function kindOf({ sweep, parent, schedule }: Run): string | null {
  if (sweep) {
    const kind = sweep.finds_capacity ? "capacity search" : "sweep";
    return `${kind}, ${counted(sweep.steps, "step")}`;
  }
  if (parent) return "step of a sweep";
  return schedule ? "scheduled" : null;
}
