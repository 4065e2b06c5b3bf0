// A field for each key that the spec has beyond the short form, and a way to add any other.
import { useEffect, useState } from "react";

import { Select } from "../controls/Select";
import { FoldedGroup } from "./FoldedGroup";
import { settablePaths } from "./schema";
import { isSet } from "./spec_reading";
import { SpecField } from "./SpecField";
import { useEditor } from "./use_editor";

function KeyPicker({
  paths,
  onAdd,
}: {
  paths: string[];
  onAdd: (path: string) => void;
}): JSX.Element {
  const [picked, setPicked] = useState("");
  const options = paths.map((path) => [path, path] as const);
  const add = (): void => {
    if (picked) onAdd(picked);
    setPicked("");
  };
  return (
    <div className="key-picker whole-row">
      <Select
        label="Another key"
        options={[["", "Choose…"], ...options]}
        value={picked}
        onChange={setPicked}
      />
      <button type="button" className="button" aria-disabled={!picked} onClick={add}>
        Add its field
      </button>
    </div>
  );
}

/** A field that is emptied here stays, so that it keeps the focus. */
export function OtherKeys({ inShortForm }: { inShortForm: string[] }): JSX.Element {
  const { offer, draft, isSchedule } = useEditor();
  const [kept, setKept] = useState<string[]>([]);
  const keep = (path: string): void => setKept((last) => [...new Set([...last, path])]);
  const paths = settablePaths(offer.schema)
    .filter((path) => !inShortForm.includes(path) && path !== "targets")
    .filter((path) => isSchedule || !/^(schedule|alerts)\./.test(path))
    .filter((path) => !path.startsWith("target.") || !isSet(draft.spec, "targets"));
  const typedPath = draft.typing?.path;
  useEffect(() => void (typedPath && keep(typedPath)), [typedPath]);
  const shown = paths.filter(
    (path) => isSet(draft.spec, path) || path === typedPath || kept.includes(path),
  );
  return (
    <FoldedGroup title="More keys" paths={shown}>
      <KeyPicker paths={paths.filter((path) => !shown.includes(path))} onAdd={keep} />
      {shown.map((path) => (
        <SpecField key={path} path={path} label={path} />
      ))}
    </FoldedGroup>
  );
}
