import { ReactNode, useId, useLayoutEffect, useRef } from "react";

import "./Dialog.css";

interface Props {
  title: string;
  /** Called on Escape and for the button in its corner. The caller then stops drawing it.
   * Without it, the user cannot close the dialog. */
  onClose?: () => void;
  isWide?: boolean;
  children: ReactNode;
}

function CloseButton({ onClose }: { onClose: () => void }): JSX.Element {
  return (
    <button type="button" className="button quiet small close" aria-label="Close" onClick={onClose}>
      ✕
    </button>
  );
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
      onClose={onClose ?? (({ currentTarget }) => currentTarget.showModal())}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      {onClose && <CloseButton onClose={onClose} />}
    </dialog>
  );
}
