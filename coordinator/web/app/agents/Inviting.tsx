// The dialogs that invite an agent. The address opens the form, and never holds what it makes.
import { useState } from "react";

import { Dialog } from "../controls/Dialog";
import { changeQuery, useLocation } from "../navigation/location";
import { Fleet, NewInvite } from "./agents";
import { InviteForm } from "./InviteForm";
import { IssuedInviteDialog } from "./IssuedInviteDialog";
import { RefusalText } from "./RefusalText";
import { dialAddress, Server } from "./server";

function closeForm(): void {
  changeQuery({ invite: null }, { replaces: true });
}

function FormDialog(props: { server: Server; onMade: (invite: NewInvite) => void }): JSX.Element {
  const { invite_refusal: refusal, listen } = props.server;
  return (
    <Dialog title={refusal ? "No invite can be made here" : "Invite an agent"} onClose={closeForm}>
      {refusal && (
        <p>
          <RefusalText refusal={refusal} />
        </p>
      )}
      {!refusal && listen && (
        <InviteForm address={dialAddress(listen)} onMade={props.onMade} onCancel={closeForm} />
      )}
    </Dialog>
  );
}

interface Props {
  server?: Server;
  fleet?: Fleet;
}

/** An invite that comes after its form was closed is still shown, since it comes only once. */
export function Inviting({ server, fleet }: Props): JSX.Element | null {
  const [invite, setInvite] = useState<NewInvite>();
  const isAsked = useLocation().query.has("invite");
  const show = (made: NewInvite): void => {
    setInvite(made);
    closeForm();
  };
  const close = (): void => setInvite(undefined);
  if (invite) return <IssuedInviteDialog invite={invite} fleet={fleet} onClose={close} />;
  return isAsked && server ? <FormDialog server={server} onMade={show} /> : null;
}
