import { Access, AccessContext } from "../api/access";
import { UNAUTHORIZED } from "../api/client";
import { useResource } from "../api/use_resource";
import { Entrance } from "./Entrance";
import { Shell } from "./Shell";
import { SignIn, SignInAgain } from "./SignIn";

/** A token may be replaced, or `serve` started again with one. */
const ACCESS_EVERY_MS = 2000;

/**
 * The address stays as it is while the user signs in, so a link leads on to its screen. If a session
 * ends, its screen waits behind the form, and is drawn anew only for a token with other rights.
 */
export function App(): JSX.Element {
  const { data: access, error } = useResource<Access>("access", { everyMs: ACCESS_EVERY_MS });
  const needsSignIn = error?.status === UNAUTHORIZED;
  if (needsSignIn && !access) return <SignIn />;
  if (!access) {
    return (
      <Entrance title={error ? "No answer" : "Connecting…"}>
        {error && <p role="alert">The app cannot open: {error.message}. It keeps trying.</p>}
      </Entrance>
    );
  }
  return (
    <AccessContext.Provider value={access}>
      <Shell key={String(access.read_only)} />
      {needsSignIn && <SignInAgain />}
    </AccessContext.Provider>
  );
}
