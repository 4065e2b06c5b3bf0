// The short form: first the keys that most runs need, and then the others, folded away.
import { capitalized } from "../../text/words";
import { FieldGroup } from "./FieldGroup";
import { FoldedGroup } from "./FoldedGroup";
import { LoadFields } from "./LoadFields";
import { OtherKeys } from "./OtherKeys";
import { RegionsField } from "./RegionsField";
import { isSet, valueAt } from "./spec_reading";
import { SpecField } from "./SpecField";
import { SweepFields, TimingFields } from "./TimingFields";
import { EditorState, Preset, useEditor } from "./use_editor";

const IN_SHORT_FORM = [
  ...["name", "preset", "prompt.tokens", "output.tokens", "regions", "slo"],
  ...["target.url", "target.model", "target.api", "target.api_key_env"],
  ...["target.price.input", "target.price.output", "target.price.currency"],
  ...["load.rate", "load.concurrency", "load.duration", "load.requests"],
  ...["schedule.every", "schedule.cron", "schedule.timezone"],
];

function chosenPreset({ offer, draft }: EditorState): Preset | undefined {
  return offer.presets.find(({ name }) => name === valueAt(draft.spec, "preset"));
}

function KeyVariableField(): JSX.Element {
  const { keys } = useEditor().offer;
  const options = [...new Set(keys.map(({ variable }) => variable))].map((variable) => {
    const hosts = keys.filter((key) => key.variable === variable).map(({ host }) => host);
    return [variable, `${variable}, for ${hosts.join(" or ")}`] as const;
  });
  const hint =
    keys.length > 0 ? "One that serve was given" : "To offer one, give serve --allow-key VAR=HOST";
  return (
    <SpecField
      path="target.api_key_env"
      label="Key variable"
      placeholder="No key"
      options={options}
      hint={hint}
    />
  );
}

function PresetField(): JSX.Element {
  const purpose = chosenPreset(useEditor())?.purpose.split(". ")[0] ?? "a named workload";
  const hint = capitalized(purpose);
  return <SpecField path="preset" label="Preset" placeholder="None" hint={hint} />;
}

function TargetFields(): JSX.Element {
  const { draft, isSchedule } = useEditor();
  const name = isSchedule ? { placeholder: "", hint: "That of the schedule and its runs" } : {};
  return (
    <FieldGroup title="Target and workload">
      {isSet(draft.spec, "targets") ? (
        <p className="faint whole-row">This spec has a list of targets. Change them in the YAML.</p>
      ) : (
        <>
          <SpecField
            path="target.url"
            label="URL"
            section="target"
            hint="A host, a base URL or an endpoint"
          />
          <SpecField path="target.model" label="Model" hint="Or the one that the server lists" />
        </>
      )}
      <PresetField />
      <SpecField path="name" label="Name" {...name} />
    </FieldGroup>
  );
}

function ApiFields(): JSX.Element | null {
  if (isSet(useEditor().draft.spec, "targets")) return null;
  return (
    <FoldedGroup title="API and key" paths={["target.api", "target.api_key_env"]}>
      <SpecField path="target.api" label="API" placeholder="As the URL implies" hint="" />
      <KeyVariableField />
    </FoldedGroup>
  );
}

/** The schema's default does not hold where a preset, a text or a file gives the lengths. */
function lengthPlaceholder(editor: EditorState, givers: string[]): string | undefined {
  const giver = [...givers, "preset"].find((path) => isSet(editor.draft.spec, path));
  return giver && `by the ${giver.split(".").at(-1)}`;
}

function LengthFields(): JSX.Element {
  const editor = useEditor();
  const files = ["prompt.file", "load.trace"];
  return (
    <FoldedGroup title="Prompt and output lengths" paths={["prompt.tokens", "output.tokens"]}>
      <SpecField
        path="prompt.tokens"
        label="Prompt tokens"
        placeholder={lengthPlaceholder(editor, ["prompt.text", ...files])}
      />
      <SpecField
        path="output.tokens"
        label="Output tokens"
        placeholder={lengthPlaceholder(editor, files)}
      />
    </FoldedGroup>
  );
}

function SloAndPriceFields(): JSX.Element {
  const editor = useEditor();
  return (
    <FoldedGroup title="SLO and price" paths={["slo", "target.price"]} layout="thirds">
      <div className="whole-row">
        <SpecField
          path="slo"
          label="SLO"
          isList
          hint="A rule on each line, such as ttft p95 < 800ms"
          placeholder={chosenPreset(editor)?.spec.slo ? "by the preset" : ""}
        />
      </div>
      {!isSet(editor.draft.spec, "targets") && (
        <>
          <SpecField path="target.price.input" label="Input price" section="target.price" />
          <SpecField path="target.price.output" label="Output price" />
          <SpecField path="target.price.currency" label="Currency" />
        </>
      )}
    </FoldedGroup>
  );
}

export function SpecForm(): JSX.Element {
  return (
    <section className="spec-form" aria-label="Form">
      <TargetFields />
      <LoadFields />
      <TimingFields />
      <ApiFields />
      <LengthFields />
      <FoldedGroup title="Regions" paths={["regions"]}>
        <RegionsField />
      </FoldedGroup>
      <SloAndPriceFields />
      <SweepFields />
      <OtherKeys inShortForm={IN_SHORT_FORM} />
    </section>
  );
}
