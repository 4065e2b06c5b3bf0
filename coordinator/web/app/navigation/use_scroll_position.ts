// A new screen opens at its top. Back and a reload return to where the user was.
import { useLayoutEffect } from "react";

const SAVE_DELAY_MS = 150;
const USER_EVENTS = ["wheel", "touchstart", "keydown", "pointerdown"];

function save(): void {
  history.replaceState({ scrollY }, "");
}

/** A screen grows as its answers come, so this tries until it is tall enough or the user acts. */
function restore(top: number, signal: AbortSignal): void {
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) observer.disconnect();
  });
  observer.observe(document.body);
  for (const name of USER_EVENTS) addEventListener(name, () => observer.disconnect(), { signal });
  signal.addEventListener("abort", () => observer.disconnect());
}

function keepSaving(signal: AbortSignal): void {
  let timer: number | undefined;
  const saveSoon = (): void => {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_DELAY_MS);
  };
  addEventListener("scroll", saveSoon, { signal });
  addEventListener("click", save, { signal, capture: true });
  signal.addEventListener("abort", () => clearTimeout(timer));
}

export function useScrollPosition(path: string): void {
  useLayoutEffect(() => {
    const screen = new AbortController();
    history.scrollRestoration = "manual";
    restore((history.state as { scrollY?: number } | null)?.scrollY ?? 0, screen.signal);
    keepSaving(screen.signal);
    return () => screen.abort();
  }, [path]);
}
