// Asks before a change that cannot be undone. The dialog belongs to the app and not to the button,
// so it keeps its subject when the list behind it changes.
import { ReactNode, useEffect, useState } from "react";

import { capitalized } from "../../text/words";
import { refreshAll } from "../api/use_resource";
import { useLocation } from "../navigation/location";
import { Dialog } from "./Dialog";
import { Action, announce, announceFailure, failureText } from "./notices";
import { sharedValue } from "./shared_value";

export interface Question {
  /** It names the subject, as in "Stop run 12?". */
  title: string;
  /** What will happen. */
  detail: ReactNode;
  /** On the button, and after "Could not", as in "stop run 12". */
  purpose: string;
  action: Action;
}

const asked = sharedValue<Question | null>(null);

export function askToConfirm(question: Question): void {
  asked.change(() => question);
}

function withdraw(question: Question): void {
  asked.change((current) => (current === question ? null : current));
}

/** A failure is shown in the dialog, or as a notice if the user has closed that meanwhile. */
function useAnswer(question: Question): { isBusy: boolean; failure?: string; confirm: () => void } {
  const [isBusy, setIsBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  const confirm = async (): Promise<void> => {
    if (isBusy) return;
    setIsBusy(true);
    setFailure(undefined);
    try {
      const outcome = await question.action();
      if (outcome) announce(outcome);
      withdraw(question);
    } catch (cause) {
      if (asked.get() === question) setFailure(failureText(question.purpose, cause));
      else announceFailure(question.purpose, cause);
    }
    setIsBusy(false);
    refreshAll();
  };
  return { isBusy, failure, confirm };
}

function Confirmation({ question }: { question: Question }): JSX.Element {
  const { isBusy, failure, confirm } = useAnswer(question);
  const { title, detail, purpose } = question;
  return (
    <Dialog title={title} onClose={() => withdraw(question)}>
      <div>{detail}</div>
      {failure && (
        <p className="error-text" role="alert">
          {failure}
        </p>
      )}
      <div className="actions">
        <button className="button" onClick={() => withdraw(question)}>
          Cancel
        </button>
        <button className="button primary danger" aria-disabled={isBusy} onClick={confirm}>
          {capitalized(purpose)}
        </button>
      </div>
    </Dialog>
  );
}

/** A question goes with its screen, as on Back. */
export function Confirmations(): JSX.Element | null {
  const { path } = useLocation();
  useEffect(() => () => asked.change(() => null), [path]);
  const question = asked.use();
  return question && <Confirmation key={question.title} question={question} />;
}
