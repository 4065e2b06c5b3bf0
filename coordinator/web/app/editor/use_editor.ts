// All that the editor's parts share: the draft, what is wrong with it, and its submission.
import { createContext, useContext, useMemo, useRef, useState } from "react";

import { perform } from "../controls/notices";
import { findProblem, Problem } from "./problems";
import { KeySchema } from "./schema";
import { isSet, Value } from "./spec_reading";
import { Original, problemIn, submissionOf, submit } from "./submitting";
import { CheckState, useCheck } from "./use_check";
import { Draft, DraftEditing, useDraft } from "./use_draft";

export interface Preset {
  name: string;
  purpose: string;
  spec: Record<string, Value>;
}

/** What this `serve` has to offer. */
export interface Offer {
  schema: KeySchema;
  presets: Preset[];
  keys: { variable: string; host: string | null }[];
  /** Those that have an agent now. */
  regions: string[];
}

export interface EditorState {
  offer: Offer;
  original?: Original;
  draft: DraftEditing;
  isSchedule: boolean;
  checked: CheckState;
  problem?: Problem;
  /** The same, unless it is only a field that the user has not come to yet. */
  shownProblem?: Problem;
  /** How often the user has tried to submit a draft that has a problem. */
  refusals: number;
  isBusy: boolean;
  send: () => void;
}

/** Presses are ignored until the action has ended, so a double click acts once. */
function useOneAtATime(action: () => Promise<void>): { isBusy: boolean; send: () => void } {
  const isActing = useRef(false);
  const [isBusy, setIsBusy] = useState(false);
  const send = async (): Promise<void> => {
    if (isActing.current) return;
    isActing.current = true;
    setIsBusy(true);
    await action();
    isActing.current = false;
    setIsBusy(false);
  };
  return { isBusy, send };
}

export function useEditorState(offer: Offer, initial: Draft, original?: Original): EditorState {
  const draft = useDraft(initial);
  const [refusals, setRefusals] = useState(0);
  const isSchedule = original !== undefined || isSet(draft.spec, "schedule");
  const ownProblem = useMemo(
    () => findProblem(draft.text, draft.spec, offer.schema, original?.storedFiles ?? []),
    [draft.spec],
  );
  const submission = submissionOf(draft, original);
  const { checked, answerNow } = useCheck(ownProblem ? null : submission, offer.regions);
  const problem = ownProblem ?? (checked.answer && problemIn(checked.answer, original));
  const shownProblem = problem?.kind === "missing" && refusals === 0 ? undefined : problem;
  const { isBusy, send } = useOneAtATime(() =>
    perform(isSchedule ? "save the schedule" : "start the run", async () => {
      const answer = await answerNow();
      if (answer && !problemIn(answer, original)) return submit(submission, answer, original);
      return setRefusals(refusals + 1);
    }),
  );
  const findings = { checked, problem, shownProblem, refusals };
  return { offer, original, draft, isSchedule, ...findings, isBusy, send };
}

export const EditorContext = createContext<EditorState | null>(null);

export function useEditor(): EditorState {
  const editor = useContext(EditorContext);
  if (!editor) throw new Error("a part of the editor is drawn outside it");
  return editor;
}
