// A new run that begins from the spec of an earlier one.
import { useState } from "react";

import { TextList } from "../../components/TextList";
import { useCanChange } from "../api/access";
import { useResource } from "../api/use_resource";
import { addresses } from "../navigation/addresses";
import { Editor } from "./Editor";
import { credentialKeys, fileKeys } from "./local_inputs";
import { PendingEditor, ReadOnlyEditor } from "./NoEditor";
import { MASK } from "./secrets";
import { withKey } from "./spec_editing";
import { isSet, parseSpec } from "./spec_reading";
import { Draft } from "./use_draft";
import { Offer } from "./use_editor";
import { useOffer } from "./use_offer";

/** As GET /runs/RUN/spec gives it. */
interface RunSpec {
  yaml: string;
  masked: string[];
  sweep: string | null;
  find_capacity: boolean;
  may_lack_steps: boolean;
}

function draftOf({ yaml, sweep, find_capacity }: RunSpec): Draft {
  const text = withKey(withKey(yaml, "schedule", null), "alerts", null);
  return { text, sweep: sweep ?? "", findsCapacity: find_capacity };
}

function unknownStepsText(sweep: string | null): string {
  const known = sweep?.endsWith("=") ? "None of its steps began" : `Only ${sweep} began`;
  return `The sweep did not reach its end. ${known}, and later steps were not kept. Add them under Sweep.`;
}

function omissions(stored: RunSpec, { schema }: Offer): string[] {
  const { yaml, masked, sweep, may_lack_steps } = stored;
  const spec = parseSpec(yaml);
  const credentials = credentialKeys(spec).filter((key) => !masked.includes(key));
  return [
    ...masked.map((key) => `${key} was masked. Replace its ${MASK}, with \${VAR} if it is a key.`),
    ...fileKeys(spec, schema).map((key) => `The file of ${key} was not kept.`),
    ...credentials.map((key) => `The credentials of ${key} were not kept.`),
    ...(may_lack_steps ? [unknownStepsText(sweep)] : []),
  ];
}

function Form({ run, stored, offer }: { run: string; stored: RunSpec; offer: Offer }): JSX.Element {
  const [initial] = useState(() => draftOf(stored));
  const [texts] = useState(() => omissions(stored, offer));
  const [wasScheduled] = useState(() => isSet(parseSpec(stored.yaml), "schedule"));
  const facts = (
    <span>
      From the spec of <a href={addresses.run(run)}>run {run}</a>
      {wasScheduled && ", without its schedule"}
    </span>
  );
  return (
    <Editor offer={offer} initial={initial} facts={facts}>
      <TextList title="Not carried over" texts={texts} />
    </Editor>
  );
}

export function RunAgain({ run }: { run: string }): JSX.Element {
  const offer = useOffer();
  const stored = useResource<RunSpec>(`runs/${encodeURIComponent(run)}/spec`);
  if (!useCanChange()) return <ReadOnlyEditor title="New run" yaml={stored.data?.yaml} />;
  if (offer.data && stored.data) return <Form run={run} stored={stored.data} offer={offer.data} />;
  const error = stored.error ?? offer.error;
  return <PendingEditor title="New run" subject={`the spec of run ${run}`} error={error} />;
}
