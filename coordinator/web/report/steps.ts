// A sweep's steps as a flat list: one row for each step and target.
import { Status } from "../components/StatusMark";
import { groupsOf, labelOf, Place, totalsOf } from "./rows";
import { isStillGoing, SloResult, Step, Sweep } from "./summary";

export interface StepRow extends Place {
  step: Step;
  outcome: Status;
  /** Of this target, in every region. */
  checks: SloResult[];
}

function remarkOn(step: Step): string {
  if (isStillGoing(step)) return " (so far)";
  return step.is_conclusive ? "" : " (cut short)";
}

export function stepRowsOf({ steps = [] }: Sweep): StepRow[] {
  return steps.flatMap((step) =>
    totalsOf(step).map((total) => ({
      ...total,
      label: labelOf(String(step.value), total.target) + remarkOn(step),
      isTotal: false,
      step,
      outcome: groupsOf(step, total.target).outcome ?? "unjudged",
      checks: (step.slo ?? []).filter(({ target }) => !total.target || target === total.target),
    })),
  );
}
