// The short form: the keys that most runs need.
import { FieldGroup } from "./FieldGroup";
import { OtherKeys } from "./OtherKeys";
import { RegionsField } from "./RegionsField";
import { isSet, valueAt } from "./spec_reading";
import { SpecField } from "./SpecField";
import { TimingFields } from "./TimingFields";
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

function TargetFields(): JSX.Element {
  const { draft, isSchedule } = useEditor();
  const name = isSchedule ? { placeholder: "", hint: "That of the schedule and its runs" } : {};
  return (
    <FieldGroup title="Target" layout="wide-first">
      {isSet(draft.spec, "targets") ? (
        <p className="faint">This spec has a list of targets. Change them in the YAML.</p>
      ) : (
        <>
          <SpecField path="target.url" label="URL" section="target" />
          <SpecField path="target.model" label="Model" hint="Or the one that the server lists" />
          <SpecField path="target.api" label="API" placeholder="As the URL implies" hint="" />
          <KeyVariableField />
        </>
      )}
      <SpecField path="name" label="Name" {...name} />
    </FieldGroup>
  );
}

/** The schema's default does not hold where a preset, a text or a file gives the lengths. */
function lengthPlaceholder(editor: EditorState, givers: string[]): string | undefined {
  const giver = [...givers, "preset"].find((path) => isSet(editor.draft.spec, path));
  return giver && `by the ${giver.split(".").at(-1)}`;
}

function WorkloadFields(): JSX.Element {
  const editor = useEditor();
  const files = ["prompt.file", "load.trace"];
  const purpose = chosenPreset(editor)?.purpose.split(". ")[0];
  return (
    <FieldGroup title="Workload" layout="wide-first">
      <SpecField
        path="preset"
        label="Preset"
        placeholder="None"
        hint={
          purpose
            ? purpose.charAt(0).toUpperCase() + purpose.slice(1)
            : "A named workload; the fields beside it win"
        }
      />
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
    </FieldGroup>
  );
}

/** The default duration holds only for a `load` whose length nothing else sets. */
function LoadFields(): JSX.Element {
  const { spec } = useEditor().draft;
  const others = ["load.requests", "load.stages", "load.trace", "preset"];
  const hasDefault = isSet(spec, "load") && !others.some((path) => isSet(spec, path));
  return (
    <FieldGroup title="Load">
      <SpecField path="load.rate" label="Rate" section="load" />
      <SpecField path="load.concurrency" label="Concurrency" />
      <SpecField path="load.duration" label="Duration" placeholder={hasDefault ? undefined : ""} />
      <SpecField path="load.requests" label="Or requests" />
      <RegionsField />
    </FieldGroup>
  );
}

function SloAndPriceFields(): JSX.Element {
  const editor = useEditor();
  return (
    <FieldGroup title="SLO and price" layout="thirds">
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
    </FieldGroup>
  );
}

export function SpecForm(): JSX.Element {
  return (
    <section className="spec-form" aria-label="Form">
      <TargetFields />
      <WorkloadFields />
      <LoadFields />
      <SloAndPriceFields />
      <TimingFields />
      <OtherKeys inShortForm={IN_SHORT_FORM} />
    </section>
  );
}
