// Has `serve` check a submission as it is typed, with POST /check.
import { useEffect, useState } from "react";

import { call, messageOf } from "../api/client";

export interface Submission {
  spec: string;
  sweep?: string;
  find_capacity?: boolean;
  replace?: boolean;
  files_from?: string;
}

export interface Estimate {
  regions: number;
  steps: number;
  requests: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
  /** For `duration_s`, if every target is priced by the hour. */
  cost_by_the_hour: number | null;
  currency: string | null;
  duration_s: number | null;
  /** The server sets the pace, so the figures are for `requests` and not for the whole run. */
  is_open_ended: boolean;
  /** A search for the capacity: the figures are for its first step. */
  has_more_steps: boolean;
}

export interface SchedulePreview {
  name: string;
  when: string;
  next: string[];
  runs_per_day: number;
  replaces: boolean;
}

export interface Check {
  error: { cause: string; key: string | null; line: number | null } | null;
  estimate: Estimate | null;
  schedule: SchedulePreview | null;
  workload: { label: string; text: string }[];
  warnings: { kind: string; text: string }[];
}

export interface CheckState {
  answer?: Check;
  /** Why there is none. */
  failure?: string;
}

interface Checking {
  checked: CheckState;
  /** Without the pause. The answer is in `checked` by the time that it is given. */
  answerNow: () => Promise<Check | undefined>;
}

const TYPING_PAUSE_MS = 400;
const RETRY_MS = 2000;
/** A schedule's next starts pass. */
const RENEWAL_MS = 20_000;
const TIMEOUT_MS = 60_000;

function check(body: Submission, signal?: AbortSignal): Promise<Check> {
  return call<Check>("POST", "check", { body, signal, timeoutMs: TIMEOUT_MS });
}

/** Asks after a pause, and again when that is needed, until the returned function is called. */
function keepChecking(submission: Submission, show: (state: CheckState) => void): () => void {
  const attempt = new AbortController();
  const ask = async (): Promise<void> => {
    const state: CheckState = await check(submission, attempt.signal).then(
      (answer) => ({ answer }),
      (cause) => ({ failure: messageOf(cause) }),
    );
    if (attempt.signal.aborted) return;
    show(state);
    if (state.failure) timer = setTimeout(ask, RETRY_MS);
    else if (state.answer?.schedule) timer = setTimeout(ask, RENEWAL_MS);
  };
  let timer = setTimeout(ask, TYPING_PAUSE_MS);
  return () => {
    attempt.abort();
    clearTimeout(timer);
  };
}

/**
 * With null it asks nothing. An answer is given only for this very submission and these connected
 * regions, so an older estimate never stands as the current one.
 */
export function useCheck(submission: Submission | null, regions: string[]): Checking {
  const question = JSON.stringify([submission, regions]);
  const [shown, setShown] = useState<{ question: string; state: CheckState }>();
  useEffect(() => {
    if (!submission) return undefined;
    return keepChecking(submission, (state) => setShown({ question, state }));
  }, [question]);
  const checked = shown?.question === question ? shown.state : {};
  const answerNow = async (): Promise<Check | undefined> => {
    if (!submission || checked.answer) return checked.answer;
    const answer = await check(submission);
    setShown({ question, state: { answer } });
    return answer;
  };
  return { checked, answerNow };
}
