import { ReactNode, useLayoutEffect, useRef } from "react";

import { Resource } from "../api/use_resource";

interface Props {
  resource: Resource<unknown>;
  children: ReactNode;
}

/** While a new choice loads, it holds the room of the last answer, so that the page stays put. */
export function KeptHeight({ resource, children }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const height = useRef<number>();
  const isWaiting = !resource.data && !resource.error;
  useLayoutEffect(() => {
    if (!isWaiting) height.current = box.current?.offsetHeight;
  });
  return (
    <div ref={box} style={{ display: "flow-root", minHeight: isWaiting ? height.current : 0 }}>
      {children}
    </div>
  );
}
