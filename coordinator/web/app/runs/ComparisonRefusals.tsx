// Why an address names nothing that can be compared.
import { ReactNode } from "react";

import { Run } from "../api/runs";
import { EmptyState } from "../controls/EmptyState";
import { addresses } from "../navigation/addresses";
import { MOST_COMPARED } from "./picks";

/** What is wrong with the runs that an address names, or null. */
export function problemOf(words: string[]): string | null {
  const notNumber = words.find((word) => !/^[1-9]\d{0,14}$/.test(word));
  const repeated = words.find((word, index) => words.indexOf(word) < index);
  if (notNumber) return `“${notNumber}” is not a run's number.`;
  if (repeated) return `The address has run ${repeated} twice.`;
  if (words.length >= 2 && words.length <= MOST_COMPARED) return null;
  return `A comparison takes 2 to ${MOST_COMPARED} runs, and the address has ${words.length}.`;
}

interface Props {
  title: string;
  /** Runs that can be compared all the same. */
  others?: number[];
  children: ReactNode;
}

export function Refusal({ title, others = [], children }: Props): JSX.Element {
  const hasEnough = others.length > 1;
  const action = (
    <a className="button" href={hasEnough ? addresses.comparison(others) : addresses.runs()}>
      {hasEnough ? "Compare the others" : "Pick runs"}
    </a>
  );
  return (
    <section role="alert">
      <EmptyState title={title} action={action}>
        {children}
      </EmptyState>
    </section>
  );
}

/** `runs` are those of `ids` that were found. */
export function MissingRuns({ ids, runs }: { ids: number[]; runs: Run[] }): JSX.Element {
  const others = runs.map(({ id }) => id);
  const missing = ids.filter((id) => !others.includes(id));
  return (
    <Refusal title={`There is no run ${missing.join(" or ")}`} others={others}>
      {missing.length > 1 ? "They" : "It"} may have been removed or pruned, or the link may be for
      another server.
    </Refusal>
  );
}
