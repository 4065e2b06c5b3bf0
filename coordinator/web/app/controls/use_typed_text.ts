import { useEffect, useState } from "react";

interface Typing {
  pauseMs?: number;
  /** Spaces around the text are no part of its value, and stay in the field. */
  trims?: boolean;
}

const USUAL_PAUSE_MS = 250;

/**
 * The text of a field whose value is in the address. It is handed to `commit` after a pause in the
 * typing, and replaced when the value changes by other means, such as Back.
 */
export function useTypedText(
  value: string,
  commit: (typed: string) => void,
  { pauseMs = USUAL_PAUSE_MS, trims = false }: Typing = {},
): [string, (text: string) => void] {
  const [{ text, over }, setField] = useState({ text: value, over: value });
  const typed = trims ? text.trim() : text;
  if (over !== value) setField({ text: typed === value ? text : value, over: value });
  useEffect(() => {
    if (typed === value) return undefined;
    const timer = setTimeout(commit, pauseMs, typed);
    return () => clearTimeout(timer);
  }, [text, value]);
  return [text, (changed) => setField({ text: changed, over: value })];
}
