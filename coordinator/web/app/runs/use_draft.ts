import { useEffect, useState } from "react";

const TYPING_PAUSE_MS = 250;

/**
 * The text of a field whose value is in the address. It is handed to `commit` after a pause in the
 * typing, and replaced when the value changes by other means, such as Back.
 */
export function useDraft(
  value: string,
  commit: (draft: string) => void,
): [string, (draft: string) => void] {
  const [draft, setDraft] = useState({ text: value, over: value });
  if (draft.over !== value) setDraft({ text: value, over: value });
  const { text } = draft;
  useEffect(() => {
    if (text === value) return undefined;
    const timer = setTimeout(commit, TYPING_PAUSE_MS, text);
    return () => clearTimeout(timer);
  }, [text, value]);
  return [text, (typed) => setDraft({ text: typed, over: value })];
}
