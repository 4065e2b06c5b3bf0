import { useContext } from "react";

import { AccessContext, useCanChange } from "../api/access";
import { addresses } from "../navigation/addresses";
import { useLocation } from "../navigation/location";
import { Editor } from "./Editor";
import { NoEditor, PendingEditor, ReadOnlyEditor } from "./NoEditor";
import { RunAgain } from "./RunAgain";
import { USUAL_SCHEDULE } from "./TimingFields";
import { useVisitCount } from "./use_draft";
import { useOffer } from "./use_offer";

function BlankForm({ isSchedule }: { isSchedule: boolean }): JSX.Element {
  const offer = useOffer();
  const title = isSchedule ? "New schedule" : "New run";
  const { simulator_url } = useContext(AccessContext);
  const target = simulator_url ? `target:\n  url: ${simulator_url}\n` : "target:\n  url:\n";
  const text = isSchedule ? `${target}schedule: ${USUAL_SCHEDULE}\n` : target;
  if (!useCanChange()) return <ReadOnlyEditor title={title} />;
  if (!offer.data) return <PendingEditor title={title} subject="the form" error={offer.error} />;
  return <Editor offer={offer.data} initial={{ text, sweep: "", findsCapacity: false }} />;
}

export function NewRunScreen(): JSX.Element {
  const { query } = useLocation();
  const visit = useVisitCount();
  const run = query.get("run");
  const form = query.get("as");
  if (form !== null && form !== "schedule")
    return (
      <NoEditor title="New run" reason={`The address has as=${form}`}>
        It can only be as=schedule. <a href={addresses.newRun()}>Begin a new run</a>.
      </NoEditor>
    );
  if (run) return <RunAgain key={visit} run={run} />;
  return <BlankForm key={visit} isSchedule={form !== null} />;
}
