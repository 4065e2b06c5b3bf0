// One request: its outcome, its phases, what was captured of it, and all of its record.
import { Fragment } from "react";

import { Disclosure } from "../../components/Disclosure";
import { keyOfRequest } from "../../report/RequestsCard";
import { Phase } from "../../report/summary";
import { colorOfPhase, totalMs } from "../../report/Waterfall";
import { figure, isKnown } from "../../text/numbers";
import { utcTime, utcTimeOfDay } from "../../text/times";
import { withQuery } from "../api/client";
import { Run } from "../api/runs";
import { useResource } from "../api/use_resource";
import { Dialog } from "../controls/Dialog";
import { Loaded } from "../controls/Loaded";
import { changeQuery } from "../navigation/location";
import { OutcomeMark } from "./request_columns";
import { ListedRequest } from "./request_query";
import "./RequestDialog.css";
import { REPORT_TIMEOUT_MS } from "./use_view";

const CAPTURE_PARTS = [
  ["error_body", "Error body"],
  ["prompt", "Prompt, as sent"],
  ["reasoning", "Reasoning"],
  ["answer", "Answer"],
  ["tool_calls", "Tool calls"],
  ["response_headers", "Response headers"],
] as const;

type CapturePart = (typeof CAPTURE_PARTS)[number][0];

/** As GET /runs/RUN/requests gives it. */
interface FoundRequest extends ListedRequest {
  capture: (Partial<Record<CapturePart, string>> & { cut?: CapturePart[] }) | null;
  no_capture: string | null;
}

/** These are not fields of the record itself. */
const ADDED_KEYS = ["phases", "capture", "no_capture", "run_started_at"];

function PhaseRow({ phase, fullMs }: { phase: Phase; fullMs: number }): JSX.Element {
  const share = (ms: number): string => `${fullMs > 0 ? (100 * ms) / fullMs : 0}%`;
  const background = `var(${colorOfPhase(phase.name)})`;
  return (
    <li>
      <span>{phase.title}</span>
      <span className="track">
        <span style={{ left: share(phase.from_ms), width: share(phase.ms), background }} />
      </span>
      <span>{figure(phase.ms)} ms</span>
    </li>
  );
}

function Phases({ request }: { request: FoundRequest }): JSX.Element | null {
  const fullMs = totalMs(request);
  if (request.phases.length === 0) return null;
  return (
    <>
      <h3>{figure(fullMs)} ms from when it was due</h3>
      <ol className="phases">
        {request.phases.map((phase) => (
          <PhaseRow key={phase.name} phase={phase} fullMs={fullMs} />
        ))}
      </ol>
    </>
  );
}

function Capture({
  request: { capture, no_capture: reason },
}: {
  request: FoundRequest;
}): JSX.Element {
  if (!capture) return <p className="note">No captured text is shown: {reason}.</p>;
  return (
    <>
      {CAPTURE_PARTS.filter(([part]) => capture[part]).map(([part, title]) => (
        <Fragment key={part}>
          <h3>{capture.cut?.includes(part) ? `${title} (not whole)` : title}</h3>
          <pre tabIndex={0} role="group" aria-label={title}>
            {capture[part]}
          </pre>
        </Fragment>
      ))}
    </>
  );
}

function Fields({ fields }: { fields: [string, unknown][] }): JSX.Element {
  return (
    <dl>
      {fields.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{String(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

function mainFields(request: FoundRequest): [string, string][] {
  const figures = [
    ["TTFT (ms)", request.ttft_ms],
    ["TPOT (ms)", request.tpot_ms],
    ["ITL max (ms)", request.itl_max_ms],
    ["E2E (ms)", request.e2e_ms],
    ["input tokens", request.input_tokens],
    ["output tokens", request.output_tokens],
  ] as const;
  return figures
    .filter(([, value]) => isKnown(value))
    .map(([name, value]) => [name, figure(value)]);
}

function Details({ request }: { request: FoundRequest }): JSX.Element {
  const { region, target, start, error, check } = request;
  const [day] = utcTime(start).split(" ");
  const known = Object.entries(request).filter(
    ([name, value]) => value !== null && !ADDED_KEYS.includes(name),
  );
  return (
    <div className="run-request">
      <p>
        <OutcomeMark request={request} /> From {region} to target {target}, at {day}{" "}
        {utcTimeOfDay(start)} UTC
      </p>
      {error && <p className="error-text">{error}</p>}
      {check && <p className="error-text">The answer failed the check “{check}”.</p>}
      <Fields fields={mainFields(request)} />
      <Phases request={request} />
      <Capture request={request} />
      <Disclosure summary="Every field of its record">
        <Fields fields={known} />
      </Disclosure>
    </div>
  );
}

export function RequestDialog({ run, id }: { run: Run; id: string }): JSX.Element {
  const found = useResource<{ requests: FoundRequest[] }>(
    withQuery(`runs/${run.id}/requests`, { id }),
    { timeoutMs: REPORT_TIMEOUT_MS },
  );
  return (
    <Dialog title={`Request ${id}`} onClose={() => changeQuery({ request: null })} isWide>
      <Loaded resource={found} subject="the request" height={320}>
        {({ requests }) =>
          requests.map((request) => <Details key={keyOfRequest(request)} request={request} />)
        }
      </Loaded>
    </Dialog>
  );
}
