// Who is looking, and signing in and out.
import { createContext, useContext } from "react";

import { ApiError, call, UNAUTHORIZED } from "./client";

/** As GET /access gives it. */
export interface Access {
  read_only: boolean;
  needs_token: boolean;
  simulated: boolean;
  /** Only in the demo: the server that its runs may measure. */
  simulator_url?: string;
}

export const AccessContext = createContext<Access>({
  read_only: true,
  needs_token: true,
  simulated: false,
});

/** False for the read-only token, which gets no control that it cannot use. */
export function useCanChange(): boolean {
  return !useContext(AccessContext).read_only;
}

/** A header holds bytes, so the token goes as its UTF-8. */
function offer(token: string): Promise<Access> {
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  return call<Access>("POST", "session", { headers: { Authorization: `Bearer ${bytes}` } });
}

/** A token that is refused as typed is tried without the quotes that a chat or a document adds. */
async function offerTyped(typed: string): Promise<Access> {
  const token = typed.replace(/\p{Cc}/gu, "").trim();
  const unquoted = token.replace(/^[\p{QMark}\p{Cf}\s`]+|[\p{QMark}\p{Cf}\s`]+$/gu, "");
  try {
    return await offer(token);
  } catch (cause) {
    if ((cause as ApiError).status !== UNAUTHORIZED || unquoted === token) throw cause;
    return offer(unquoted);
  }
}

/** Rejects with an ApiError, also if the browser does not keep the cookie. */
export async function signIn(typed: string): Promise<void> {
  await offerTyped(typed);
  await call("GET", "access").catch((error: ApiError) => {
    throw error.status === UNAUTHORIZED
      ? new ApiError("this browser refuses the cookie", 0)
      : error;
  });
}

/** The reload leaves nothing of the session in the page. */
export async function signOut(): Promise<void> {
  await call("DELETE", "session");
  location.reload();
}
