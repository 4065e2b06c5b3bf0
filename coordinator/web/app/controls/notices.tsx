// Messages about what the user just did. They float above the page, so that nothing moves.
import { ReactNode } from "react";

import { ApiError, messageOf } from "../api/client";
import { refreshAll } from "../api/use_resource";
import "./notices.css";
import { sharedValue } from "./shared_value";

interface Notice {
  text: string;
  isFailure: boolean;
}

const SUCCESS_SHOWN_MS = 6000;
const MOST_SHOWN = 3;
const notices = sharedValue<Notice[]>([]);

function dismiss(notice: Notice): void {
  notices.change((shown) => shown.filter((each) => each !== notice));
}

function show(notice: Notice): void {
  notices.change((shown) =>
    [...shown.filter(({ text }) => text !== notice.text), notice].slice(-MOST_SHOWN),
  );
  if (!notice.isFailure) setTimeout(dismiss, SUCCESS_SHOWN_MS, notice);
}

export function announce(text: string): void {
  show({ text, isFailure: false });
}

/** A request that got no answer may have been carried out all the same. */
export function failureText(purpose: string, cause: unknown): string {
  const isInDoubt = cause instanceof ApiError && cause.status === 0;
  const doubt = isInDoubt ? " If the request reached it, it may still take effect." : "";
  return `Could not ${purpose}: ${messageOf(cause)}.${doubt}`;
}

/** It stays until it is dismissed. */
export function warn(text: string): void {
  show({ text, isFailure: true });
}

export function announceFailure(purpose: string, cause: unknown): void {
  warn(failureText(purpose, cause));
}

/** Makes a change, and gives the words that say it is done, if any. */
export type Action = () => Promise<string | void>;

/** `purpose` follows "Could not". A failure stays until it is dismissed. It never rejects. */
export async function perform(purpose: string, action: Action): Promise<void> {
  try {
    const outcome = await action();
    if (outcome) announce(outcome);
  } catch (cause) {
    announceFailure(purpose, cause);
  }
  refreshAll();
}

/** `children` are notices that last as long as their cause. */
export function Notices({ children }: { children: ReactNode }): JSX.Element {
  return (
    <aside className="notices" aria-label="Notices">
      <div aria-live="polite">
        {notices.use().map((notice) => (
          <p key={notice.text} className={notice.isFailure ? "notice bad" : "notice"}>
            <span>{notice.text}</span>
            <button
              className="button quiet small"
              aria-label="Dismiss"
              onClick={() => dismiss(notice)}
            >
              ✕
            </button>
          </p>
        ))}
      </div>
      {children}
    </aside>
  );
}
