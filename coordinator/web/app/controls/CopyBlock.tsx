import { useRef } from "react";

import "./CopyBlock.css";
import { announce } from "./notices";

/** Text to paste elsewhere, such as a command. `subject` names it for a screen reader. */
export function CopyBlock({ text, subject }: { text: string; subject: string }): JSX.Element {
  const block = useRef<HTMLPreElement>(null);
  // navigator.clipboard is missing over plain HTTP, and this way works everywhere.
  const copy = (): void => {
    if (block.current) getSelection()?.selectAllChildren(block.current);
    announce(document.execCommand("copy") ? "Copied." : "It is selected. Press Ctrl-C to copy it.");
  };
  return (
    <div className="copy-block">
      <pre ref={block}>{text}</pre>
      <button type="button" className="button small" aria-label={`Copy ${subject}`} onClick={copy}>
        Copy
      </button>
    </div>
  );
}
