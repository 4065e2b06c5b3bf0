import { ReactNode, useLayoutEffect, useRef } from "react";

interface Props {
  /** While it is set, the box does not shrink. */
  isHeld: boolean;
  className?: string;
  children: ReactNode;
}

/** Keeps what is below it in place, and the scroll position, while its contents are replaced. */
export function HeldHeight({ isHeld, className, children }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const size = useRef({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const observer = new ResizeObserver(([entry]) => {
      const { width = 0, height = 0 } = entry?.contentRect ?? {};
      const isNewWidth = size.current.width > 0 && width !== size.current.width;
      size.current = { width, height: isNewWidth && element.style.minHeight ? 0 : height };
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const minHeight = isHeld ? size.current.height : undefined;
  return (
    <div ref={box} className={className} style={{ minHeight }}>
      {children}
    </div>
  );
}
