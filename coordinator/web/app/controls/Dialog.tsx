import { ReactNode, useId, useLayoutEffect, useRef } from "react";

import "./Dialog.css";

interface Props {
  title: string;
  /** Called on Escape and for the button in its corner. The caller then stops drawing it. */
  onClose: () => void;
  isWide?: boolean;
  children: ReactNode;
}

/** It is open for as long as it is drawn. It holds the focus, and gives it back afterwards. */
export function Dialog({ title, onClose, isWide = false, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={isWide ? "wide" : undefined}
      aria-labelledby={titleId}
      onClose={onClose}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      <button
        type="button"
        className="button quiet small close"
        aria-label="Close"
        onClick={onClose}
      >
        ✕
      </button>
    </dialog>
  );
}
