// Fields that most runs do without. They unfold when one gets a value or an error, and only the
// user folds them again.
import { ReactNode, useLayoutEffect, useRef } from "react";

import { isAbout } from "./problems";
import { isSet } from "./spec_reading";
import { useEditor } from "./use_editor";

interface Props {
  title: string;
  /** The keys that its fields stand for. */
  paths: string[];
  /** For a value that is not a key of the spec. */
  holdsOtherValue?: boolean;
  /** The widths of its fields, as a class of Editor.css. */
  layout?: "thirds" | "halves";
  children: ReactNode;
}

export function FoldedGroup(props: Props): JSX.Element {
  const { title, paths, holdsOtherValue = false, layout = "halves", children } = props;
  const { draft, shownProblem, refusals } = useEditor();
  const details = useRef<HTMLDetailsElement>(null);
  const holdsValue = holdsOtherValue || paths.some((path) => isSet(draft.spec, path));
  const holdsError = paths.some((path) => shownProblem && isAbout(shownProblem, path));
  const unfoldIf = (isNeeded: boolean): void => {
    if (isNeeded && details.current) details.current.open = true;
  };
  useLayoutEffect(() => unfoldIf(holdsValue), [holdsValue]);
  useLayoutEffect(() => unfoldIf(holdsError), [holdsError, refusals]);
  return (
    <details ref={details} className="folded-group">
      <summary>{title}</summary>
      <div className={`fields ${layout}`}>{children}</div>
    </details>
  );
}
