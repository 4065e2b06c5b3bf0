// Makes the controls in an element's tables one stop for the Tab key. Arrow keys move among them.
import { FocusEvent, KeyboardEvent, RefObject, useLayoutEffect, useRef } from "react";

interface ArrowKeys {
  ref: RefObject<HTMLDivElement>;
  onKeyDown: (event: KeyboardEvent) => void;
  onFocus: (event: FocusEvent) => void;
}

type Control = HTMLAnchorElement | HTMLButtonElement;

function controlsIn(element: Element | null): Control[] {
  return [...(element?.querySelectorAll<Control>("td > :is(a, button)") ?? [])];
}

function cornerOf(control: Control): DOMRect {
  return (control.parentElement ?? control).getBoundingClientRect();
}

/** By where the cells are drawn, since a row wraps on a phone. `direction` is 1 for down. */
function nearestVertically(
  control: Control,
  controls: Control[],
  direction: 1 | -1,
): Control | undefined {
  const start = cornerOf(control);
  const ahead = controls
    .map((other) => {
      const { x, y } = cornerOf(other);
      return { other, along: Math.round(direction * (y - start.y)), aside: Math.abs(x - start.x) };
    })
    .filter(({ along }) => along > 0);
  ahead.sort((one, another) => one.along - another.along || one.aside - another.aside);
  return ahead[0]?.other;
}

const MOVES: Partial<
  Record<string, (control: Control, controls: Control[]) => Control | undefined>
> = {
  ArrowLeft: (control, controls) => controls[controls.indexOf(control) - 1],
  ArrowRight: (control, controls) => controls[controls.indexOf(control) + 1],
  ArrowUp: (control, controls) => nearestVertically(control, controls, -1),
  ArrowDown: (control, controls) => nearestVertically(control, controls, 1),
  Home: (control) => controlsIn(control.closest("tr"))[0],
  End: (control) => controlsIn(control.closest("tr")).at(-1),
};

function makeTabStop(chosen: Element | undefined, controls: Control[]): void {
  for (const control of controls) control.tabIndex = control === chosen ? 0 : -1;
}

/** Spread the result on the element, and give each control a tabIndex of -1. */
export function useArrowKeys(): ArrowKeys {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const controls = controlsIn(ref.current);
    if (!controls.some(({ tabIndex }) => tabIndex === 0)) makeTabStop(controls[0], controls);
  });
  const onKeyDown = (event: KeyboardEvent): void => {
    const move = MOVES[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(event.target as Control, controlsIn(ref.current))?.focus();
  };
  return { ref, onKeyDown, onFocus: ({ target }) => makeTabStop(target, controlsIn(ref.current)) };
}
