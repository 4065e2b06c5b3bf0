// The dialogs that invite an agent. The address opens the form, and never holds what it makes.
import { useState } from "react";

import { Dialog } from "../controls/Dialog";
import { changeQuery, useLocation } from "../navigation/location";
import { Fleet, NewInvite } from "./agents";
import { InviteForm } from "./InviteForm";
import { IssuedInviteDialog } from "./IssuedInviteDialog";
import { dialAddress, refusalSentence, Server } from "./server";

function closeForm(): void {
  changeQuery({ invite: null }, { replaces: true });
}

/** An invite that comes after its form was closed is still shown, since it comes only once. */
export function Inviting({
  server,
  fleet,
}: {
  server?: Server;
  fleet?: Fleet;
}): JSX.Element | null {
  const [invite, setInvite] = useState<NewInvite>();
  const isAsked = useLocation().query.has("invite");
  const show = (made: NewInvite): void => {
    setInvite(made);
    closeForm();
  };
  if (invite)
    return (
      <IssuedInviteDialog invite={invite} fleet={fleet} onClose={() => setInvite(undefined)} />
    );
  if (!isAsked || !server) return null;
  const { invite_refusal: refusal, listen } = server;
  return (
    <Dialog title={refusal ? "No invite can be made here" : "Invite an agent"} onClose={closeForm}>
      {refusal && <p>{refusalSentence(refusal)}</p>}
      {!refusal && listen && (
        <InviteForm address={dialAddress(listen)} onMade={show} onCancel={closeForm} />
      )}
    </Dialog>
  );
}
