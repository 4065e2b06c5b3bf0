// Files that the user saves. A failure is said in the app, and not only in the browser's own list.
import { MouseEvent, ReactNode, useState } from "react";

import { apiAddress, call, messageOf } from "../api/client";
import { announceFailure } from "./notices";

interface Props {
  /** Within the API. */
  path: string;
  fileName: string;
  className?: string;
  label?: string;
  /** Called when the file has come, or has failed to. */
  onEnd?: () => void;
  children: ReactNode;
}

/** For all of a long run's records, over a slow line. */
const DOWNLOAD_TIMEOUT_MS = 3_600_000;

/** A browser may still be reading it when the click returns. */
const FILE_KEPT_MS = 10_000;

export function saveFile(name: string, contents: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(contents);
  link.download = name;
  link.click();
  setTimeout(URL.revokeObjectURL, FILE_KEPT_MS, link.href);
}

async function download(path: string, name: string): Promise<void> {
  try {
    saveFile(name, await call<Blob>("GET", path, { isFile: true, timeoutMs: DOWNLOAD_TIMEOUT_MS }));
  } catch (cause) {
    // Only the message, since a download that got no answer cannot still take effect.
    announceFailure(`download ${name}`, messageOf(cause));
  }
}

/** It is a link, so that its address can be copied for a script. */
export function DownloadLink(props: Props): JSX.Element {
  const { path, fileName, className, label, onEnd, children } = props;
  const [isBusy, setIsBusy] = useState(false);
  const press = async (event: MouseEvent): Promise<void> => {
    event.preventDefault();
    if (isBusy) return;
    setIsBusy(true);
    await download(path, fileName);
    setIsBusy(false);
    onEnd?.();
  };
  return (
    <a
      href={apiAddress(path)}
      download={fileName}
      className={className}
      aria-label={label}
      aria-disabled={isBusy}
      onClick={press}
    >
      {isBusy ? "Fetching…" : children}
    </a>
  );
}
