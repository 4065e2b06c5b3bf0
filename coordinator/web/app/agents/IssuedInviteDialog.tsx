// Shows a new invite, once. Its key is only in this page's memory, and goes when the dialog closes.
import { useEffect, useRef } from "react";

import { Disclosure } from "../../components/Disclosure";
import { StatusMark } from "../../components/StatusMark";
import { CopyBlock } from "../controls/CopyBlock";
import { Dialog } from "../controls/Dialog";
import { saveFile } from "../controls/DownloadLink";
import { warn } from "../controls/notices";
import { connectedWith, Fleet, NewInvite } from "./agents";
import { commands, inviteFileName } from "./commands";

interface Props {
  invite: NewInvite;
  /** Undefined while it is not known. */
  fleet?: Fleet;
  onClose: () => void;
}

function Saving({ invite, onSaved }: { invite: NewInvite; onSaved: () => void }): JSX.Element {
  const save = (): void => {
    saveFile(
      inviteFileName(invite.name),
      new Blob([invite.text], { type: "application/octet-stream" }),
    );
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

/** However the dialog goes, this says if the invite went with it. Gives what marks it as saved. */
function useLossNotice(name: string): () => void {
  const isSaved = useRef(false);
  useEffect(
    () => () => {
      if (!isSaved.current) warn(`The invite was not saved. Revoke ${name}, and invite it again.`);
    },
    [name],
  );
  return () => {
    isSaved.current = true;
  };
}

export function IssuedInviteDialog({ invite, fleet, onClose }: Props): JSX.Element {
  const markAsSaved = useLossNotice(invite.name);
  return (
    <Dialog title={`The invite for ${invite.name} in ${invite.region}`} onClose={onClose}>
      <div className="issued-invite">
        <p>
          It holds a private key, which serve does not keep. <strong>It is shown only now.</strong>
        </p>
        <Saving invite={invite} onSaved={markAsSaved} />
        <h3>2. Start the agent there</h3>
        <CopyBlock text={commands.joinWithInvite(invite.name)} subject="the agent's command" />
        <div className="actions">
          <Joining invite={invite} fleet={fleet} />
          <button className="button" onClick={onClose}>
            Done
          </button>
        </div>
      </div>
    </Dialog>
  );
}
