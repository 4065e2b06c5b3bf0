import { useState } from "react";

import { Report } from "../../report/report";
import { useCanChange } from "../api/access";
import { call } from "../api/client";
import { isLive, Run } from "../api/runs";
import { askToConfirm } from "../controls/confirmation";
import { StopButton } from "../controls/StopButton";
import { addresses } from "../navigation/addresses";
import { navigate } from "../navigation/location";
import { DownloadDialog } from "./DownloadDialog";

function askToRemove({ id, name, sweep }: Run): void {
  askToConfirm({
    title: `Remove run ${id}, ${name}?`,
    detail: `Its ${sweep ? "steps, " : ""}requests and captures are deleted, and it leaves the history. This cannot be undone.`,
    purpose: `remove run ${id}`,
    action: async () => {
      await call("DELETE", `runs/${id}`);
      navigate(addresses.runs(), { replaces: true });
      return `Run ${id} is removed.`;
    },
  });
}

/** Remove is there from the start, so that no button takes the place of Stop. */
function Changes({ run }: { run: Run }): JSX.Element {
  return (
    <>
      <a className="button" href={addresses.runAgain(run.id)}>
        Run again
      </a>
      <button className="button danger" disabled={isLive(run)} onClick={() => askToRemove(run)}>
        Remove
      </button>
    </>
  );
}

/** A step is run again or removed only with its sweep. */
export function RunActions({ run, report }: { run: Run; report?: Report }): JSX.Element {
  const [isDownloading, setIsDownloading] = useState(false);
  const canChange = useCanChange();
  return (
    <div className="actions run-actions">
      <StopButton run={run} />
      <button className="button" onClick={() => setIsDownloading(true)}>
        Download
      </button>
      {canChange && !run.parent && <Changes run={run} />}
      {isDownloading && (
        <DownloadDialog run={run} report={report} onClose={() => setIsDownloading(false)} />
      )}
    </div>
  );
}
