import { ReactNode, useState } from "react";

import { useCanChange } from "../api/access";
import { Action, perform } from "./notices";

interface Props {
  /** Follows "Could not", as in "pause probe". */
  purpose: string;
  action: Action;
  /** More classes of controls.css, such as "small". */
  look?: string;
  children: ReactNode;
}

/** A change that needs no confirmation. The read-only token does not get the button. */
export function ActionButton({ purpose, action, look = "", children }: Props): JSX.Element | null {
  const [isBusy, setIsBusy] = useState(false);
  const press = async (): Promise<void> => {
    if (isBusy) return;
    setIsBusy(true);
    await perform(purpose, action);
    setIsBusy(false);
  };
  if (!useCanChange()) return null;
  return (
    <button type="button" className={`button ${look}`} aria-disabled={isBusy} onClick={press}>
      {children}
    </button>
  );
}
