// The runs that are picked to be compared. They belong to the tab and not to an address, so that
// Back, which returns to an earlier address, keeps those that were picked since.
import { announce } from "../controls/notices";
import { sharedValue } from "../controls/shared_value";

/** As many as GET /comparison takes. */
export const MOST_COMPARED = 8;

const STORAGE_KEY = "ttfleet.picked_runs";

/** A browser that refuses storage keeps the picks until a reload. */
function load(): number[] {
  try {
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]") as number[];
    return saved.filter(Number.isSafeInteger);
  } catch {
    return [];
  }
}

const picks = sharedValue(load());

/** In the order in which they were picked. */
export const usePicks = picks.use;

export function setPicks(ids: number[]): void {
  picks.change(() => ids);
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(ids));
  } catch {
    // See `load`.
  }
}

export function togglePick(id: number): void {
  const ids = picks.get();
  if (ids.includes(id)) setPicks(ids.filter((other) => other !== id));
  else if (ids.length < MOST_COMPARED) setPicks([...ids, id]);
  else announce(`At most ${MOST_COMPARED} runs can be compared. Take one out first.`);
}
