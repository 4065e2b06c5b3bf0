// How to add an agent to this `serve`, which depends on how that was started.
import { useContext } from "react";

import { Disclosure } from "../../components/Disclosure";
import { AccessContext } from "../api/access";
import { withQuery } from "../api/client";
import { CopyBlock } from "../controls/CopyBlock";
import { addresses } from "../navigation/addresses";
import "./Agents.css";
import { commands } from "./commands";
import { RefusalText } from "./RefusalText";
import { dialAddress, isLocalAddress, Refusal, Server } from "./server";

/** The Agents screen, with its dialog open. */
export const INVITE_ADDRESS = withQuery(addresses.agents(), { invite: "new" });

function LocalAddressNote({ address }: { address: string }): JSX.Element | null {
  if (!isLocalAddress(address)) return null;
  return (
    <p className="note">
      Only an agent on serve's own machine can dial <code>{address}</code>. For others, serve must
      listen on an address that they reach, and that one goes after <code>--coordinator</code>.
    </p>
  );
}

function MakeFleet(): JSX.Element {
  return (
    <>
      <p>
        Make a fleet on serve's machine. Then start serve again with{" "}
        <code>--listen :7400 --fleet fleet</code>, and invite each agent here.
      </p>
      <CopyBlock text={commands.makeFleet} subject="the command that makes a fleet" />
    </>
  );
}

function JoinWithoutInvite({ address }: { address: string }): JSX.Element {
  return (
    <>
      <p>
        serve has no fleet folder, so an agent needs no invite, and its link is not encrypted. Run
        this where the load should come from, with a name for that region:
      </p>
      <CopyBlock text={commands.joinWithoutInvite(address)} subject="the agent's command" />
      <LocalAddressNote address={address} />
      <Disclosure summary="Use TLS and invites instead">
        <MakeFleet />
      </Disclosure>
    </>
  );
}

interface InviteProps {
  address: string;
  folder: string;
  refusal: Refusal | null;
}

function InviteCommands({ address, folder, refusal }: InviteProps): JSX.Element {
  const isCopy = refusal?.kind === "not_writable" || refusal?.kind === "no_authority_key";
  return (
    <>
      <p>
        {isCopy
          ? "Make an invite where the whole fleet folder is kept, with its path in place of DIR:"
          : "Make an invite on serve's machine, as the owner of the fleet folder:"}
      </p>
      <CopyBlock
        text={commands.invite(address, isCopy ? "DIR" : folder)}
        subject="the command that makes an invite"
      />
      <LocalAddressNote address={address} />
      <p>Copy that file to where the load should come from, and start the agent there:</p>
      <CopyBlock text={commands.joinWithInvite()} subject="the agent's command" />
    </>
  );
}

function JoinWithInvite(props: InviteProps): JSX.Element {
  const { refusal } = props;
  if (refusal?.kind === "read_only_token") return <InviteCommands {...props} />;
  if (refusal) {
    return (
      <>
        <p className="agents-refusal">
          <strong>No invite can be made here.</strong> <RefusalText refusal={refusal} />
        </p>
        <InviteCommands {...props} />
      </>
    );
  }
  return (
    <>
      <p>
        An agent joins with an invite: one file that holds this server's address and a key.{" "}
        <a href={INVITE_ADDRESS}>Make an invite</a>
      </p>
      <Disclosure summary="Or from a terminal">
        <InviteCommands {...props} />
      </Disclosure>
    </>
  );
}

export function HowToConnect({ server }: { server: Server }): JSX.Element {
  const { listen, fleet_folder: folder, invite_refusal: refusal } = server;
  if (useContext(AccessContext).simulated) return <p>A simulated fleet takes no other agents.</p>;
  if (!listen) {
    return (
      <>
        <p>
          serve makes the load itself. It was started without <code>--listen</code>, so no other
          agent can join.
        </p>
        <Disclosure summary="Measure from other regions too">
          <MakeFleet />
        </Disclosure>
      </>
    );
  }
  const address = dialAddress(listen);
  if (!folder) return <JoinWithoutInvite address={address} />;
  return <JoinWithInvite address={address} folder={folder} refusal={refusal} />;
}
