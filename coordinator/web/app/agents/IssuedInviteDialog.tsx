// Shows a new invite, once. Its key is only in this page's memory, and goes when the dialog closes.
import { useState } from "react";

import { Disclosure } from "../../components/Disclosure";
import { StatusMark } from "../../components/StatusMark";
import { CopyBlock } from "../controls/CopyBlock";
import { Dialog } from "../controls/Dialog";
import { announce } from "../controls/notices";
import { connectedWith, Fleet, NewInvite } from "./agents";
import { commands, inviteFileName } from "./commands";

interface Props {
  invite: NewInvite;
  /** Undefined while it is not known. */
  fleet?: Fleet;
  onClose: () => void;
}

/** A browser may still be reading it when the click returns. */
const DOWNLOAD_KEPT_MS = 10_000;

function download({ name, text }: NewInvite): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = inviteFileName(name);
  link.click();
  setTimeout(URL.revokeObjectURL, DOWNLOAD_KEPT_MS, link.href);
}

function Saving({ invite, onSaved }: { invite: NewInvite; onSaved: () => void }): JSX.Element {
  const save = (): void => {
    download(invite);
    onSaved();
  };
  return (
    <>
      <h3>1. Save it, and copy it to the agent's machine</h3>
      <p>
        <button className="button primary" onClick={save}>
          Download the invite
        </button>
      </p>
      <div onCopy={onSaved}>
        <Disclosure summary={`Or paste its text into ${inviteFileName(invite.name)}`}>
          <CopyBlock text={invite.text} subject="the invite" />
        </Disclosure>
      </div>
    </>
  );
}

function Joining({ invite, fleet }: Omit<Props, "onClose">): JSX.Element {
  const hasJoined = fleet && connectedWith(invite, fleet).length > 0;
  return (
    <span role="status">
      {hasJoined ? (
        <StatusMark status="ok" text="it has joined" />
      ) : (
        <StatusMark status="waiting" text="waiting for it to join" />
      )}
    </span>
  );
}

export function IssuedInviteDialog({ invite, fleet, onClose }: Props): JSX.Element {
  const [isSaved, setIsSaved] = useState(false);
  const close = (): void => {
    if (!isSaved) announce(`The invite was not saved. Revoke ${invite.name}, and invite it again.`);
    onClose();
  };
  return (
    <Dialog title={`The invite for ${invite.name} in ${invite.region}`} onClose={close}>
      <div className="issued-invite">
        <p>
          It holds a private key, which serve does not keep. <strong>It is shown only now.</strong>
        </p>
        <Saving invite={invite} onSaved={() => setIsSaved(true)} />
        <h3>2. Start the agent there</h3>
        <CopyBlock text={commands.joinWithInvite(invite.name)} subject="the agent's command" />
        <div className="actions">
          <Joining invite={invite} fleet={fleet} />
          <button className="button" onClick={close}>
            Done
          </button>
        </div>
      </div>
    </Dialog>
  );
}
