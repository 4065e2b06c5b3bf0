import { useCanChange } from "../api/access";
import { call } from "../api/client";
import { isLive, Run } from "../api/runs";
import { askToConfirm } from "./confirmation";

function askToStop({ id, name, parent, sweep }: Run): void {
  askToConfirm({
    title: `Stop run ${id}, ${name}?`,
    detail: `Its requests are cancelled${parent || sweep ? ", and the whole sweep ends" : ""}. What it has measured is kept.`,
    purpose: `stop run ${id}`,
    action: async () => {
      await call("POST", `runs/${id}/stop`);
      return `Run ${id} is stopping.`;
    },
  });
}

/** It asks first, by the run's number and name. It is there only while it can be used. */
export function StopButton({ run }: { run: Run }): JSX.Element | null {
  if (!useCanChange() || !isLive(run)) return null;
  return (
    <button
      className="button danger"
      aria-label={`Stop run ${run.id}`}
      onClick={() => askToStop(run)}
    >
      Stop
    </button>
  );
}
