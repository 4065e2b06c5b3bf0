// The level and the length of the load, and what they come to with the defaults.
import { FieldGroup } from "./FieldGroup";
import { isSet } from "./spec_reading";
import { SpecField } from "./SpecField";
import { EditorState, useEditor } from "./use_editor";

/** Whether the sweep takes the place of that key of `load`. */
function isSwept({ draft, isSchedule }: EditorState, name: string): boolean {
  return !isSchedule && draft.sweep.trim().startsWith(`${name}=`);
}

function outcomeText({ draft, checked, problem }: EditorState): string {
  const { workload, estimate } = checked.answer ?? {};
  const load = problem ? undefined : workload?.find(({ label }) => label === "Load");
  if (load && estimate) {
    const hasSteps = estimate.steps > 1 || estimate.has_more_steps;
    return `${hasSteps ? "The first step runs" : "It runs"} as: ${load.text}.`;
  }
  if (isSet(draft.spec, "load") || draft.sweep || draft.findsCapacity) return "";
  return "With these empty, each region sends 20 requests, one at a time.";
}

/** The default duration holds only for a `load` whose length nothing else sets. */
export function LoadFields(): JSX.Element {
  const editor = useEditor();
  const { spec } = editor.draft;
  const others = ["load.requests", "load.stages", "load.trace", "preset"];
  const hasDefault = isSet(spec, "load") && !others.some((path) => isSet(spec, path));
  const hintOf = (name: string): string | undefined =>
    isSwept(editor, name) ? "The sweep sets this for each step" : undefined;
  return (
    <FieldGroup title="Load">
      <SpecField path="load.rate" label="Rate" section="load" hint={hintOf("rate")} />
      <SpecField path="load.concurrency" label="Concurrency" hint={hintOf("concurrency")} />
      <SpecField path="load.duration" label="Duration" placeholder={hasDefault ? undefined : ""} />
      <SpecField path="load.requests" label="Or requests" />
      <p className="whole-row load-outcome">{outcomeText(editor)}</p>
    </FieldGroup>
  );
}
