import { FormEvent, useState } from "react";

import { signIn } from "../api/access";
import { ApiError, UNAUTHORIZED } from "../api/client";
import { refreshAll } from "../api/use_resource";
import { Dialog } from "../controls/Dialog";
import { Field } from "../controls/Field";
import { Entrance } from "./Entrance";

const HINT = "The one that serve was started with, or its read-only token. It is not an API key.";

function refusalOf({ status, message }: ApiError): string {
  return status === UNAUTHORIZED
    ? "That is not this server's token."
    : `Cannot sign in: ${message}.`;
}

function TokenForm(): JSX.Element {
  const [token, setToken] = useState("");
  const [refusal, setRefusal] = useState<string>();
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    setRefusal(undefined);
    signIn(token).then(refreshAll, (error: ApiError) => setRefusal(refusalOf(error)));
  };
  return (
    <form className="token-form" onSubmit={submit}>
      <Field label="Token" hint={HINT} error={refusal}>
        <input
          type="password"
          autoComplete="current-password"
          required
          autoFocus
          value={token}
          onChange={({ target }) => setToken(target.value)}
        />
      </Field>
      <button className="button primary">Sign in</button>
    </form>
  );
}

export function SignIn(): JSX.Element {
  return (
    <Entrance title="Sign in">
      <TokenForm />
    </Entrance>
  );
}

/** It covers the screen, which keeps what was typed, and an invite that is shown only once. */
export function SignInAgain(): JSX.Element {
  return (
    <Dialog title="Sign in again">
      <p>The token was replaced, or the session has ended. Your work on this page is kept.</p>
      <TokenForm />
    </Dialog>
  );
}
