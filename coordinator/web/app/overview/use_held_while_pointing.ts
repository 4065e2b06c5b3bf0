// Holds a value still while the pointer moves over an element. A pointer at rest holds nothing, so
// a screen on a wall stays current.
import { useEffect, useRef, useState } from "react";

const REST_MS = 1500;

export function useHeldWhilePointing<Value>(latest: Value): {
  held: Value;
  onPointerMove: () => void;
} {
  const [held, setHeld] = useState<Value>();
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);
  const onPointerMove = (): void => {
    setHeld((value) => value ?? latest);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setHeld(undefined), REST_MS);
  };
  return { held: held ?? latest, onPointerMove };
}
