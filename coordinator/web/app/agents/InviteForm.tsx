// Asks who an invite is for, and has `serve` make it.
import { FormEvent, useState } from "react";

import { ApiError, call } from "../api/client";
import { refreshAll } from "../api/use_resource";
import { Field } from "../controls/Field";
import { failureText } from "../controls/notices";
import { NewInvite } from "./agents";
import { isLocalAddress } from "./server";

type Key = "name" | "region" | "coordinator";
type Values = Record<Key, string>;

/** Without a key, it is about no one field. */
interface Failure {
  key?: string;
  text: string;
}

interface Props {
  /** What the form offers as the address to dial. */
  address: string;
  onMade: (invite: NewInvite) => void;
  onCancel: () => void;
}

const FIELDS: { key: Key; label: string; example: string }[] = [
  { key: "name", label: "Name", example: "paris" },
  { key: "region", label: "Region", example: "eu-west" },
  { key: "coordinator", label: "Address to dial", example: "ttfleet.example.com:7400" },
];

function hintsFor({ coordinator }: Values): Values {
  return {
    name: "What reports call it. Several machines may share one invite.",
    region: "Where it is. Results are grouped by region.",
    coordinator: isLocalAddress(coordinator)
      ? "This works only on serve's own machine. For another, give a host that it can reach."
      : "The host and port at which the agent reaches serve.",
  };
}

/** The API begins a field's error with its key. */
function failureOf(error: ApiError): Failure {
  const [, key, text] = /^(name|region|coordinator): (.*)/.exec(error.message) ?? [];
  return text ? { key, text } : { text: failureText("make the invite", error) };
}

interface Submission {
  isBusy: boolean;
  failure?: Failure;
  submit: (event: FormEvent) => void;
}

function useSubmission(values: Values, onMade: Props["onMade"]): Submission {
  const [isBusy, setIsBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const submit = async (event: FormEvent): Promise<void> => {
    event.preventDefault();
    if (isBusy) return;
    setIsBusy(true);
    setFailure(undefined);
    await call<NewInvite>("POST", "invites", { body: values }).then(onMade, (error: ApiError) =>
      setFailure(failureOf(error)),
    );
    setIsBusy(false);
    refreshAll();
  };
  return { isBusy, failure, submit };
}

interface FieldsProps {
  values: Values;
  failure?: Failure;
  onChange: (values: Values) => void;
}

function Fields({ values, failure, onChange }: FieldsProps): JSX.Element {
  const hints = hintsFor(values);
  const errorAt = (key: Key): string | undefined =>
    failure?.key === key ? failure.text : undefined;
  return (
    <>
      {FIELDS.map(({ key, label, example }) => (
        <Field key={key} label={label} hint={hints[key]} error={errorAt(key)}>
          <input
            spellCheck={false}
            autoCapitalize="none"
            autoComplete="off"
            placeholder={example}
            value={values[key]}
            onChange={({ target }) => onChange({ ...values, [key]: target.value })}
          />
        </Field>
      ))}
    </>
  );
}

export function InviteForm({ address, onMade, onCancel }: Props): JSX.Element {
  const [values, setValues] = useState<Values>({ name: "", region: "", coordinator: address });
  const { isBusy, failure, submit } = useSubmission(values, onMade);
  return (
    <form className="invite-form" onSubmit={submit}>
      <p>An agent sees the API keys of its runs, so invite only machines that you trust.</p>
      <Fields values={values} failure={failure} onChange={setValues} />
      {failure && !failure.key && (
        <p className="error-text" role="alert">
          {failure.text}
        </p>
      )}
      <div className="actions">
        <button type="button" className="button" onClick={onCancel}>
          Cancel
        </button>
        <button className="button primary" aria-disabled={isBusy}>
          Make the invite
        </button>
      </div>
    </form>
  );
}
