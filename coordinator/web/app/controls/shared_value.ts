// A value outside React that any code can set, and that components draw.
import { useSyncExternalStore } from "react";

export interface SharedValue<Value> {
  get: () => Value;
  change: (next: (value: Value) => Value) => void;
  /** A hook. */
  use: () => Value;
}

export function sharedValue<Value>(initial: Value): SharedValue<Value> {
  let value = initial;
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get: () => value,
    change: (next) => {
      value = next(value);
      listeners.forEach((listener) => listener());
    },
    use: () => useSyncExternalStore(subscribe, () => value),
  };
}
