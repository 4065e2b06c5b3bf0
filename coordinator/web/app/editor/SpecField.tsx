// The field of one key. Its control, choices, default and help come from the schema.
import { ChangeEvent } from "react";
import { Node } from "yaml";

import { Field } from "../controls/Field";
import { isAbout } from "./problems";
import { choicesOf, helpOf, KeySchema, schemaAt, takesCollections } from "./schema";
import { collectionOrTextNode, inlineText, isEditable, listNode, textNode } from "./spec_editing";
import { valueAt } from "./spec_reading";
import { DraftEditing } from "./use_draft";
import { EditorState, useEditor } from "./use_editor";

interface Props {
  path: string;
  label: string;
  /** These take the place of the schema's. */
  hint?: string;
  placeholder?: string;
  /** Pairs of a value and its text. */
  options?: (readonly [string, string])[];
  /** A list, with an item on each line. */
  isList?: boolean;
  /** It also shows the errors of this section as a whole. */
  section?: string;
}

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

function shownText({ spec, typing }: DraftEditing, { path, isList }: Props): string {
  if (typing?.path === path) return typing.typed;
  const value = valueAt(spec, path) ?? "";
  if (typeof value === "string") return value;
  const isTexts = Array.isArray(value) && value.every((item) => typeof item === "string");
  return isList && isTexts ? value.join("\n") : inlineText(spec, path) || "…";
}

function nodeOf(typed: string, schema: KeySchema, isList: boolean): Node | null {
  const text = typed.trim();
  if (text === "") return null;
  if (isList) return listNode(text.split(/\s*\n\s*/));
  return takesCollections(schema) ? collectionOrTextNode(text) : textNode(text);
}

export function errorAt(
  { shownProblem }: EditorState,
  path: string,
  section?: string,
): string | undefined {
  if (!shownProblem) return undefined;
  const isOfSection = section !== undefined && shownProblem.key === section;
  return isOfSection || isAbout(shownProblem, path) ? shownProblem.cause : undefined;
}

/** A value that is not among the choices, as from the YAML, is shown as one more. */
function optionElements(options: NonNullable<Props["options"]>, value: string): JSX.Element[] {
  const isOffered = options.some(([offered]) => offered === value);
  return [...options, ...(isOffered ? [] : [[value, value] as const])].map(([offered, text]) => (
    <option key={offered} value={offered}>
      {text}
    </option>
  ));
}

function controlOf(props: Props, schema: KeySchema, draft: DraftEditing): JSX.Element {
  const { path, isList = false, placeholder = String(schema.default ?? "") } = props;
  const options = props.options ?? choicesOf(schema)?.map((choice) => [choice, choice] as const);
  const value = shownText(draft, props);
  const isFixed = !isEditable(draft.spec, path);
  const onChange = ({ target }: ChangeEvent<Control>): void =>
    draft.setKey(path, nodeOf(target.value, schema, isList), target.value);
  if (options) {
    const unset = props.placeholder ?? (placeholder ? `Default (${placeholder})` : "Default");
    return (
      <select value={value} disabled={isFixed} onChange={onChange}>
        {optionElements([["", unset], ...options], value)}
      </select>
    );
  }
  const typing = { value, onChange, placeholder, readOnly: isFixed, spellCheck: false };
  if (isList) return <textarea {...typing} rows={2} />;
  return <input {...typing} autoComplete="off" autoCapitalize="off" />;
}

export function SpecField(props: Props): JSX.Element | null {
  const editor = useEditor();
  const { path, label, section } = props;
  const { draft, offer } = editor;
  const schema = schemaAt(offer.schema, path);
  if (!schema) return null;
  const isOnlyInYaml = draft.spec.values && !isEditable(draft.spec, path);
  const hint = isOnlyInYaml ? "Change this in the YAML" : (props.hint ?? helpOf(schema));
  return (
    <Field label={label} hint={hint} error={errorAt(editor, path, section)}>
      {controlOf(props, schema, draft)}
    </Field>
  );
}
