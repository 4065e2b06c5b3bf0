// The spec as text, with the line of its problem marked.
import { useId } from "react";

import { Card } from "../../components/Card";
import { CopyBlock } from "../controls/CopyBlock";
import { lineOf } from "./spec_reading";
import { EditorState, useEditor } from "./use_editor";

const WITHHELD_NOTES = {
  secret: "This draft may hold a secret, so it is kept out of the address. A reload loses it.",
  length: "This draft is too long for the address. A reload loses it.",
};

/** Past this many lines there are no numbers, since drawing them would slow the typing. */
const MOST_NUMBERED_LINES = 2000;

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function commandFor({ draft, isSchedule, original }: EditorState): string {
  const serve = (location.origin + location.pathname).replace(/\/$/, "");
  const words = [...(isSchedule ? ["schedule", "add"] : ["run"]), "spec.yaml", "--on", serve];
  if (original) words.push("--replace");
  if (!isSchedule && draft.sweep.trim()) words.push("--sweep", draft.sweep.trim());
  if (!isSchedule && draft.findsCapacity) words.push("--find-capacity");
  return ["ttfleet", ...words].map(shellWord).join(" ");
}

/** It lies behind the text and wraps as that does, so it gives the box its height and its numbers. */
function Lines({ text, faultyLine }: { text: string; faultyLine?: number }): JSX.Element {
  const lines = text.split("\n");
  return (
    <div className="lines" aria-hidden="true">
      {lines.length <= MOST_NUMBERED_LINES &&
        lines.map((line, index) => (
          <div key={index} className={index + 1 === faultyLine ? "faulty" : undefined}>
            <span>{line || " "}</span>
          </div>
        ))}
    </div>
  );
}

function CommandAdvice(): JSX.Element {
  return (
    <>
      <p className="note">Save the YAML as spec.yaml beside what it names, and run:</p>
      <CopyBlock text={commandFor(useEditor())} subject="the command" />
    </>
  );
}

export function YamlCard(): JSX.Element {
  const { draft, shownProblem: problem } = useEditor();
  const errorId = useId();
  const line = problem?.line ?? (problem?.key ? lineOf(draft.spec, problem.key) : undefined);
  const place = [line && `Line ${line}`, problem?.key].filter(Boolean).join(", ");
  return (
    <Card title="YAML" note={draft.withheld && WITHHELD_NOTES[draft.withheld]}>
      <div className="yaml-box">
        <Lines text={draft.text} faultyLine={line} />
        <textarea
          aria-label="YAML"
          aria-invalid={problem ? true : undefined}
          aria-describedby={errorId}
          value={draft.text}
          spellCheck={false}
          autoCapitalize="off"
          onChange={({ target }) => draft.change({ text: target.value })}
        />
      </div>
      <p id={errorId} className="error-text yaml-error">
        {problem && (place ? `${place}: ${problem.cause}` : problem.cause)}
      </p>
      {problem?.kind === "local" && <CommandAdvice />}
    </Card>
  );
}
