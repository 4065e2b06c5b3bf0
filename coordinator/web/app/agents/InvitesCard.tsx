// The invites in the fleet folder, with those that no agent has used, and revoking one.
import { Card } from "../../components/Card";
import { Disclosure } from "../../components/Disclosure";
import { StatusMark } from "../../components/StatusMark";
import { Column, Table } from "../../components/Table";
import { counted, UNKNOWN } from "../../text/numbers";
import { call } from "../api/client";
import { askToConfirm } from "../controls/confirmation";
import { Loaded } from "../controls/Loaded";
import { Moment } from "../controls/Moment";
import { connectedWith, Fleet, Invite, useInvites } from "./agents";
import { RefusalText } from "./RefusalText";
import { Refusal } from "./server";

interface Props {
  /** Undefined while it is not known. */
  fleet?: Fleet;
  revokeRefusal: Refusal | null;
}

/** An agent that was revoked, or that left before the invite was made, had an earlier one. */
function hasDeparted(invite: Invite, { departed }: Fleet): boolean {
  return departed.some(
    ({ name, region, state, last_seen_at }) =>
      name === invite.name &&
      region === invite.region &&
      state !== "revoked" &&
      last_seen_at >= invite.made_at,
  );
}

function Use({ invite, fleet }: { invite: Invite; fleet?: Fleet }): JSX.Element {
  if (!fleet) return <>{UNKNOWN}</>;
  const agents = connectedWith(invite, fleet);
  const heard = agents.filter(({ state }) => state === "connected");
  if (heard.length > 0) return <StatusMark status="ok" text={`${heard.length} connected`} />;
  if (agents.length > 0) return <StatusMark status="missed" text={`${agents.length} silent`} />;
  return <StatusMark status="no_data" text={hasDeparted(invite, fleet) ? "left" : "none seen"} />;
}

function askToRevoke(invite: Invite, fleet?: Fleet): void {
  const count = fleet ? connectedWith(invite, fleet).length : 0;
  const subject = count > 0 ? `its ${counted(count, "connected agent")}` : "any agent that uses it";
  askToConfirm({
    title: `Revoke the invite of ${invite.name} in ${invite.region}?`,
    detail: `This cuts off ${subject} within a second, even during a run, and cannot be undone. The name can be invited again.`,
    purpose: `revoke ${invite.name}`,
    action: async () => {
      await call("DELETE", `invites/${encodeURIComponent(invite.name)}`);
      return `The invite of ${invite.name} is revoked.`;
    },
  });
}

function revokeColumn(fleet?: Fleet): Column<Invite> {
  return {
    title: "Revoke",
    heading: <span className="visually-hidden">Revoke</span>,
    width: "90px",
    cell: (invite) => (
      <button
        className="button small danger"
        aria-label={`Revoke ${invite.name}`}
        onClick={() => askToRevoke(invite, fleet)}
      >
        Revoke
      </button>
    ),
  };
}

const NAME: Column<Invite> = { title: "Invite", width: "13%", cell: ({ name }) => name };
const REGION: Column<Invite> = {
  title: "Region",
  isText: true,
  width: "11%",
  cell: ({ region }) => region,
};
const MADE: Column<Invite> = {
  title: "Made",
  isText: true,
  cell: ({ made_at }) => <Moment at={made_at} />,
};

function ValidInvites({
  invites,
  fleet,
  revokeRefusal,
}: Props & { invites: Invite[] }): JSX.Element {
  if (invites.length === 0) return <p className="faint">The fleet folder has no valid invite.</p>;
  const use: Column<Invite> = {
    title: "Agents",
    isText: true,
    width: "25%",
    cell: (invite) => <Use invite={invite} fleet={fleet} />,
  };
  const columns = [NAME, REGION, use, MADE, ...(revokeRefusal ? [] : [revokeColumn(fleet)])];
  return <Table columns={columns} rows={invites} keyOf={({ name }) => name} />;
}

function RevokedInvites({ invites }: { invites: Invite[] }): JSX.Element | null {
  if (invites.length === 0) return null;
  return (
    <Disclosure summary={counted(invites.length, "revoked invite")}>
      <Table columns={[NAME, REGION, MADE]} rows={invites} />
    </Disclosure>
  );
}

function WhyNoRevoking({ refusal }: { refusal: Refusal | null }): JSX.Element | null {
  if (!refusal || refusal.kind === "read_only_token") return null;
  return (
    <p className="note">
      <strong>No invite can be revoked here.</strong> <RefusalText refusal={refusal} /> The command
      is <code>ttfleet fleet revoke NAME --fleet DIR</code>.
    </p>
  );
}

export function InvitesCard(props: Props): JSX.Element {
  return (
    <Card title="Invites">
      <Loaded resource={useInvites()} subject="the invites" height={90}>
        {({ invites }) => (
          <div className="agents-table">
            <ValidInvites {...props} invites={invites.filter(({ revoked }) => !revoked)} />
            <RevokedInvites invites={invites.filter(({ revoked }) => revoked)} />
          </div>
        )}
      </Loaded>
      <WhyNoRevoking refusal={props.revokeRefusal} />
    </Card>
  );
}
