// Keeps the answer to a GET up to date.
import { useEffect, useRef, useState } from "react";

import { ApiError, call, UNAUTHORIZED } from "./client";

export interface Resource<Data> {
  /** The latest answer for this very path, or undefined. Beside an `error` it is out of date. */
  data?: Data;
  /** Why the latest attempt failed. */
  error?: ApiError;
  /** When `data` came, in milliseconds of this browser's clock. */
  answeredAt?: number;
  /** `data` is older than `maxAgeMs`, as after the tab was hidden, and is being asked for again. */
  isOld?: boolean;
}

export interface Polling<Data> {
  /** The pause between requests, which may depend on the latest answer. Without one, it asks once. */
  everyMs?: number | ((data: Data) => number | undefined);
  timeoutMs?: number;
  maxAgeMs?: number;
}

const RETRY_MS = 2000;
const refreshes = new EventTarget();

/** Has every resource ask again now, as after a change. */
export function refreshAll(): void {
  refreshes.dispatchEvent(new Event("refresh"));
}

document.addEventListener("visibilitychange", () => document.hidden || refreshAll());

/** Asking again may help, if need be after signing in, unless the request itself was refused. */
function isPassing({ status }: ApiError): boolean {
  return status === 0 || status === UNAUTHORIZED || status >= 500;
}

function pauseAfter<Data>(
  { data, error }: Resource<Data>,
  { everyMs }: Polling<Data>,
): number | undefined {
  if (error && isPassing(error)) return RETRY_MS;
  if (typeof everyMs !== "function") return everyMs;
  return data === undefined ? undefined : everyMs(data);
}

/** A hidden tab rests until it is shown again. */
function scheduleNext(askAgain: () => void, pauseMs: number | undefined): number | undefined {
  return pauseMs === undefined || document.hidden ? undefined : setTimeout(askAgain, pauseMs);
}

function hasAged<Data>(
  { answeredAt, error }: Resource<Data>,
  { maxAgeMs }: Polling<Data>,
): boolean {
  return !error && answeredAt !== undefined && Date.now() - answeredAt > (maxAgeMs ?? Infinity);
}

async function ask<Data>(
  path: string,
  last: Resource<Data>,
  timeoutMs: number | undefined,
  signal: AbortSignal,
): Promise<Resource<Data>> {
  try {
    return { data: await call<Data>("GET", path, { timeoutMs, signal }), answeredAt: Date.now() };
  } catch (cause) {
    const error = cause as ApiError;
    return isPassing(error) ? { ...last, error } : { error };
  }
}

/** Asks now and after each pause, never twice at once, until the returned function is called. */
function poll<Data>(
  path: string,
  polling: { current: Polling<Data> },
  show: (resource: Resource<Data>) => void,
): () => void {
  let resource: Resource<Data> = {};
  let attempt = new AbortController();
  let timer: number | undefined;
  const cancel = (): void => {
    attempt.abort();
    clearTimeout(timer);
  };
  const askNow = async (): Promise<void> => {
    cancel();
    attempt = new AbortController();
    const { signal } = attempt;
    if (hasAged(resource, polling.current)) show({ ...resource, isOld: true });
    const latest = await ask(path, resource, polling.current.timeoutMs, signal);
    if (signal.aborted) return;
    resource = latest;
    show(resource);
    timer = scheduleNext(askNow, pauseAfter(resource, polling.current));
  };
  refreshes.addEventListener("refresh", askNow);
  void askNow();
  return () => {
    cancel();
    refreshes.removeEventListener("refresh", askNow);
  };
}

/**
 * With a null path it asks nothing. One path's answer is never given for another, so old figures
 * cannot stand under a new choice. It rests while the tab is hidden.
 */
export function useResource<Data>(
  path: string | null,
  polling: Polling<Data> = {},
): Resource<Data> {
  const [shown, setShown] = useState<{ path: string; resource: Resource<Data> }>();
  const latestPolling = useRef(polling);
  latestPolling.current = polling;
  useEffect(() => {
    if (path === null) return undefined;
    const stop = poll(path, latestPolling, (resource) => setShown({ path, resource }));
    return () => {
      stop();
      setShown(undefined);
    };
  }, [path]);
  return shown?.path === path ? shown.resource : {};
}
