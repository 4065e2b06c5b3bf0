// Makes the links in an element's tables one stop for the Tab key. The arrow keys move among them.
import { FocusEvent, KeyboardEvent, RefObject, useLayoutEffect, useRef } from "react";

interface ArrowKeys {
  ref: RefObject<HTMLDivElement>;
  onKeyDown: (event: KeyboardEvent) => void;
  onFocus: (event: FocusEvent) => void;
}

type Link = HTMLAnchorElement;

function linksIn(element: Element | null): Link[] {
  return [...(element?.querySelectorAll<Link>("td > a") ?? [])];
}

function cornerOf(link: Link): DOMRect {
  return (link.parentElement ?? link).getBoundingClientRect();
}

/** By where the cells are drawn, since a row wraps on a phone. `direction` is 1 for down. */
function nearestVertically(link: Link, links: Link[], direction: 1 | -1): Link | undefined {
  const start = cornerOf(link);
  const ahead = links
    .map((other) => {
      const { x, y } = cornerOf(other);
      return { other, along: Math.round(direction * (y - start.y)), aside: Math.abs(x - start.x) };
    })
    .filter(({ along }) => along > 0);
  ahead.sort((one, another) => one.along - another.along || one.aside - another.aside);
  return ahead[0]?.other;
}

const MOVES: Partial<Record<string, (link: Link, links: Link[]) => Link | undefined>> = {
  ArrowLeft: (link, links) => links[links.indexOf(link) - 1],
  ArrowRight: (link, links) => links[links.indexOf(link) + 1],
  ArrowUp: (link, links) => nearestVertically(link, links, -1),
  ArrowDown: (link, links) => nearestVertically(link, links, 1),
  Home: (link) => linksIn(link.closest("tr"))[0],
  End: (link) => linksIn(link.closest("tr")).at(-1),
};

function makeTabStop(chosen: Element | undefined, links: Link[]): void {
  for (const link of links) link.tabIndex = link === chosen ? 0 : -1;
}

/** Spread the result on the element, and give each link a tabIndex of -1. */
export function useArrowKeys(): ArrowKeys {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const links = linksIn(ref.current);
    if (!links.some(({ tabIndex }) => tabIndex === 0)) makeTabStop(links[0], links);
  });
  const onKeyDown = (event: KeyboardEvent): void => {
    const move = MOVES[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(event.target as Link, linksIn(ref.current))?.focus();
  };
  return { ref, onKeyDown, onFocus: ({ target }) => makeTabStop(target, linksIn(ref.current)) };
}
