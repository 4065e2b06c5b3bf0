// The steps from a new `serve` to its first schedule, with commands that hold its own addresses.
import { ReactNode, useContext } from "react";

import { Card } from "../../components/Card";
import { StatusMark } from "../../components/StatusMark";
import { AccessContext, useCanChange } from "../api/access";
import { Resource, useResource } from "../api/use_resource";
import { CopyBlock } from "../controls/CopyBlock";
import { Field } from "../controls/Field";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { changeQuery, useLocation } from "../navigation/location";
import { useFleet } from "./agents";
import { commands } from "./commands";
import "./GettingStarted.css";
import { HowToConnect } from "./HowToConnect";
import { Server, useServer } from "./server";

/** Where `ttfleet sim` listens, as vLLM does. */
const USUAL_TARGET = "http://localhost:8000";
const POLLING = { everyMs: 2000 };

interface StepProps {
  title: string;
  /** It is done once this list has something in it. */
  evidence: Resource<unknown[]>;
  children: ReactNode;
}

function Step({ title, evidence: { data, error }, children }: StepProps): JSX.Element {
  const isDone = !error && data !== undefined && data.length > 0;
  return (
    <li className={isDone ? "done" : undefined}>
      <h3>
        {title} {isDone && <StatusMark status="ok" text="done" />}
        {error && <StatusMark status="no_data" text="not known" />}
      </h3>
      {children}
    </li>
  );
}

/** A link may hold anything, and a control character could act on the terminal that it is pasted in. */
function useTypedTarget(): string {
  return (useLocation().query.get("target") ?? "").replace(/[\p{C}\s]/gu, "");
}

function TargetField(): JSX.Element {
  const hint = (
    <>
      As the agents reach it. With none at hand, <code>{commands.simulate}</code> on their machine
      serves a simulated one.
    </>
  );
  return (
    <Field label="Your LLM server" hint={hint}>
      <input
        inputMode="url"
        spellCheck={false}
        autoCapitalize="none"
        placeholder={USUAL_TARGET}
        value={useTypedTarget()}
        onChange={({ target }) => changeQuery({ target: target.value }, { replaces: true })}
      />
    </Field>
  );
}

function FormLink({ address }: { address: string }): JSX.Element | null {
  if (!useCanChange()) return null;
  return (
    <>
      , or <a href={address}>use the form</a>
    </>
  );
}

function FirstRun({ target }: { target: string }): JSX.Element {
  return (
    <>
      <TargetField />
      {useContext(AccessContext).needs_token && (
        <>
          <p>Give your terminal the full token that serve was started with:</p>
          <CopyBlock text={commands.setToken} subject="the command that asks for the token" />
        </>
      )}
      <p>
        Send ten short requests from every region
        <FormLink address={addresses.newRun()} />:
      </p>
      <CopyBlock text={commands.run(target)} subject="the command for a first run" />
    </>
  );
}

function FirstSchedule({ target }: { target: string }): JSX.Element {
  return (
    <>
      <p>
        Probe it each quarter of an hour
        <FormLink address={addresses.newSchedule()} />:
      </p>
      <CopyBlock text={commands.schedule(target)} subject="the command for a schedule" />
      <p className="note">
        For a hosted API, add <code>--model NAME --api-key-env VAR</code> to both. A schedule takes
        that key from serve, which needs <code>--allow-key VAR=HOST</code>.
      </p>
    </>
  );
}

function Steps({ server }: { server: Server }): JSX.Element {
  const target = useTypedTarget() || USUAL_TARGET;
  const fleet = useFleet();
  const runs = useResource<{ runs: unknown[] }>("runs?limit=1", POLLING);
  const schedules = useResource<{ schedules: unknown[] }>("schedules?limit=1", POLLING);
  return (
    <ol className="getting-started">
      <Step title="Connect an agent" evidence={{ ...fleet, data: fleet.data?.agents }}>
        <HowToConnect server={server} />
      </Step>
      <Step title="Make a first run" evidence={{ ...runs, data: runs.data?.runs }}>
        <FirstRun target={target} />
      </Step>
      <Step title="Schedule one" evidence={{ ...schedules, data: schedules.data?.schedules }}>
        <FirstSchedule target={target} />
      </Step>
    </ol>
  );
}

export function GettingStarted(): JSX.Element {
  return (
    <Card title="Getting started">
      <Loaded resource={useServer()} subject="how serve was started" height={480}>
        {(server) => <Steps server={server} />}
      </Loaded>
    </Card>
  );
}
