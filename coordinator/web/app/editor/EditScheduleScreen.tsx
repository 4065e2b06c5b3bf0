import { useState } from "react";

import { useCanChange } from "../api/access";
import { useResource } from "../api/use_resource";
import { addresses } from "../navigation/addresses";
import { Editor } from "./Editor";
import { fileKeys } from "./local_inputs";
import { NoEditor, PendingEditor, ReadOnlyEditor } from "./NoEditor";
import { isSet, parseSpec } from "./spec_reading";
import { useVisitCount } from "./use_draft";
import { Offer } from "./use_editor";
import { useOffer } from "./use_offer";

/** As GET /schedule-specs/NAME gives it. */
interface ScheduleSpec {
  yaml: string;
  source: "api" | "file";
}

function Form({ name, yaml, offer }: { name: string; yaml: string; offer: Offer }): JSX.Element {
  const [stored] = useState(() => parseSpec(yaml));
  const storedFiles = fileKeys(stored, offer.schema);
  const files = storedFiles.length > 0 ? "its files, " : "";
  const distance =
    isSet(stored, "schedule.until") || isSet(stored, "schedule.at")
      ? " A distance such as 7d counts from the save."
      : "";
  return (
    <Editor
      offer={offer}
      initial={{ text: yaml, sweep: "", findsCapacity: false }}
      original={{ name, storedFiles }}
      title={`Edit ${name}`}
      parent={{ title: name, address: addresses.schedule(name) }}
      facts={`It keeps ${files}its slots, any pause, and what it has spent.${distance}`}
    />
  );
}

export function EditScheduleScreen({ name }: { name: string }): JSX.Element {
  const offer = useOffer();
  const { data, error } = useResource<ScheduleSpec>(`schedule-specs/${encodeURIComponent(name)}`);
  const visit = useVisitCount();
  const title = `Edit ${name}`;
  if (!useCanChange()) return <ReadOnlyEditor title={title} yaml={data?.yaml} />;
  if (!data || !offer.data)
    return (
      <PendingEditor title={title} subject={`the spec of ${name}`} error={error ?? offer.error} />
    );
  if (data.source === "file")
    return (
      <NoEditor title={title} reason="This schedule comes from a file" yaml={data.yaml}>
        Change the file that serve was given, and send serve a SIGHUP to have it read again.
      </NoEditor>
    );
  return <Form key={visit} name={name} yaml={data.yaml} offer={offer.data} />;
}
