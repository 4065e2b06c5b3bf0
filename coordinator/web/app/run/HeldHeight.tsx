import { ReactNode, useLayoutEffect, useRef } from "react";

interface Props {
  /** While it is set, the box does not shrink. */
  isHeld: boolean;
  className?: string;
  children: ReactNode;
}

/** Notes the box's height until the returned function is called. At a new width it begins anew. */
function followHeight(box: HTMLElement, height: { current: number }): () => void {
  let width = innerWidth;
  const measure = (): void => {
    height.current = box.getBoundingClientRect().height;
  };
  const release = (): void => {
    if (innerWidth === width) return;
    width = innerWidth;
    box.style.minHeight = "";
    measure();
  };
  const observer = new ResizeObserver(measure);
  observer.observe(box);
  addEventListener("resize", release);
  return () => {
    observer.disconnect();
    removeEventListener("resize", release);
  };
}

/** Keeps what is below it in place, and the scroll position, while its contents are replaced. */
export function HeldHeight({ isHeld, className, children }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => (box.current ? followHeight(box.current, height) : undefined), []);
  // Not a style prop, which React would not set again after a new width has cleared it.
  useLayoutEffect(() => {
    if (box.current) box.current.style.minHeight = isHeld ? `${height.current}px` : "";
  });
  return (
    <div ref={box} className={className}>
      {children}
    </div>
  );
}
