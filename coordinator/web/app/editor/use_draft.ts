// The draft that the form and the YAML both show. Its text is the only copy of the spec. It is kept
// in the address, and nowhere else, unless it may hold a secret.
import { useEffect, useMemo, useState } from "react";
import { Node } from "yaml";

import { changeQuery, useLocation } from "../navigation/location";
import { mayHoldSecret } from "./secrets";
import { withKey } from "./spec_editing";
import { ParsedSpec, parseSpec } from "./spec_reading";

export interface Draft {
  text: string;
  /** As --sweep takes it, or empty. These two travel beside the spec. */
  sweep: string;
  findsCapacity: boolean;
}

/** The field that is being typed in. */
interface Typing {
  path: string;
  typed: string;
  /** Each keystroke is applied to this, so a field that is emptied and filled keeps its place. */
  textBefore: string;
}

export interface DraftEditing extends Draft {
  spec: ParsedSpec;
  typing?: Typing;
  /** Why the address does not have it. */
  withheld?: "secret" | "length";
  change: (changes: Partial<Draft>) => void;
  setKey: (path: string, node: Node | null, typed?: string) => void;
}

const LONGEST_IN_ADDRESS = 16_000;
const ADDRESS_DELAY_MS = 250;

function draftIn(query: URLSearchParams): Draft | undefined {
  const text = query.get("spec");
  if (text === null) return undefined;
  return { text, sweep: query.get("sweep") ?? "", findsCapacity: query.has("find_capacity") };
}

function reasonToWithhold({ text, sweep }: Draft, spec: ParsedSpec): DraftEditing["withheld"] {
  if (text.length > LONGEST_IN_ADDRESS) return "length";
  return mayHoldSecret(`${text}\n${sweep}`, spec) ? "secret" : undefined;
}

/** A null draft is taken out of the address at once. */
function useAddress(draft: Draft | null): void {
  useEffect(() => {
    const query = {
      spec: draft?.text,
      sweep: draft?.sweep,
      find_capacity: draft?.findsCapacity || null,
    };
    const timer = setTimeout(changeQuery, draft ? ADDRESS_DELAY_MS : 0, query, { replaces: true });
    return () => clearTimeout(timer);
  }, [draft]);
}

/** It begins as the address has it, or else as `initial`. */
export function useDraft(initial: Draft): DraftEditing {
  const { query } = useLocation();
  const [linked] = useState(() => draftIn(query));
  const [edited, setEdited] = useState<{ draft: Draft; typing?: Typing }>();
  const [untouched] = useState(linked ?? initial);
  const { draft, typing } = edited ?? { draft: untouched, typing: undefined };
  const spec = useMemo(() => parseSpec(draft.text), [draft.text]);
  const withheld = useMemo(() => reasonToWithhold(draft, spec), [draft, spec]);
  useAddress(!withheld && (edited || linked) ? draft : null);
  const setKey: DraftEditing["setKey"] = (path, node, typed) => {
    const textBefore = typing?.path === path ? typing.textBefore : draft.text;
    setEdited({
      draft: { ...draft, text: withKey(textBefore, path, node) },
      typing: typed === undefined ? undefined : { path, typed, textBefore },
    });
  };
  const change = (changes: Partial<Draft>): void => setEdited({ draft: { ...draft, ...changes } });
  return { ...draft, spec, typing, withheld, change, setKey };
}

/** Counts the links followed and the steps back, each of which begins another draft. */
export function useVisitCount(): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    // The app's own changes to the address are not trusted events.
    const onChange = ({ isTrusted }: Event): void => setCount((last) => last + Number(isTrusted));
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);
  return count;
}
