// Whether the spec runs now or on a schedule, and the fields of each.
import { useRef } from "react";

import { Field } from "../controls/Field";
import { FieldGroup } from "./FieldGroup";
import { FoldedGroup } from "./FoldedGroup";
import { collectionOrTextNode, inlineText, isEditable } from "./spec_editing";
import { errorAt, SpecField } from "./SpecField";
import { useEditor } from "./use_editor";

export const USUAL_SCHEDULE = "{every: 15m}";

/** A schedule that is switched off comes back as it was. */
function TimingChoice(): JSX.Element {
  const { draft, isSchedule } = useEditor();
  const lastSchedule = useRef(USUAL_SCHEDULE);
  const toggle = (): void => {
    lastSchedule.current = inlineText(draft.spec, "schedule") || lastSchedule.current;
    draft.setKey("schedule", isSchedule ? null : collectionOrTextNode(lastSchedule.current));
  };
  const radio = { type: "radio", name: "timing", onChange: toggle };
  const isFixed = !isEditable(draft.spec, "schedule");
  return (
    <div className="boxes whole-row">
      <label>
        <input {...radio} checked={!isSchedule} disabled={isFixed} /> Once, now
      </label>
      <label>
        <input {...radio} checked={isSchedule} disabled={isFixed} /> On a schedule
      </label>
      {isFixed && <span className="faint">Change this in the YAML</span>}
    </div>
  );
}

function ScheduleFields(): JSX.Element {
  return (
    <>
      <SpecField path="schedule.every" label="Every" section="schedule" />
      <SpecField path="schedule.cron" label="Or cron" />
      <SpecField path="schedule.timezone" label="Time zone" />
    </>
  );
}

export function SweepFields(): JSX.Element | null {
  const editor = useEditor();
  const { sweep, findsCapacity, change } = editor.draft;
  const isChosen = sweep !== "" || findsCapacity;
  if (editor.isSchedule) return null;
  return (
    <FoldedGroup
      title="Sweep or capacity search"
      paths={["sweep"]}
      holdsOtherValue={isChosen}
      layout="thirds"
    >
      <Field label="Sweep" hint="Such as rate=1,2,4" error={errorAt(editor, "sweep")}>
        <input
          value={sweep}
          spellCheck={false}
          onChange={({ target }) => change({ sweep: target.value })}
        />
      </Field>
      <label className="beside-field">
        <input
          type="checkbox"
          checked={findsCapacity}
          onChange={({ target }) => change({ findsCapacity: target.checked })}
        />{" "}
        Find the highest load that meets the SLO
      </label>
    </FoldedGroup>
  );
}

export function TimingFields(): JSX.Element {
  const { original, isSchedule } = useEditor();
  return (
    <FieldGroup title="When" layout="thirds">
      {!original && <TimingChoice />}
      {isSchedule && <ScheduleFields />}
    </FieldGroup>
  );
}
