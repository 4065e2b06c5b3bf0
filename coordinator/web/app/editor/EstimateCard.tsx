// What the draft would spend, and the button that submits it. Its height stays as the user types.
import { Card } from "../../components/Card";
import { figure, money, UNKNOWN } from "../../text/numbers";
import { duration } from "../../text/times";
import { capitalized } from "../../text/words";
import { costText, paceText, scopeText, tokenCount } from "./estimate_text";
import { Check, Estimate } from "./use_check";
import { EditorState, useEditor } from "./use_editor";

function figuresOf(estimate: Estimate): string[] {
  const { requests, input_tokens, output_tokens, currency, duration_s } = estimate;
  const cost = estimate.cost ?? estimate.cost_by_the_hour;
  return [
    estimate.is_open_ended ? `per ${figure(requests)}` : figure(requests),
    tokenCount(input_tokens + output_tokens),
    cost === null ? "unknown" : money(cost, currency),
    duration_s === null ? "until done" : duration(duration_s),
  ];
}

function Figures({ estimate }: { estimate?: Estimate | null }): JSX.Element {
  const figures = estimate ? figuresOf(estimate) : [];
  return (
    <dl className="estimate-figures">
      {["Requests", "Tokens", "Cost", "Duration"].map((label, index) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd className={/\d/.test(figures[index] ?? "") ? undefined : "faint"}>
            {figures[index] ?? UNKNOWN}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Remarks({ answer, estimate }: { answer: Check; estimate: Estimate }): JSX.Element {
  const { original } = useEditor();
  const { schedule, warnings } = answer;
  return (
    <>
      <p className="faint">
        {scopeText(estimate)} {costText(estimate)}
      </p>
      {schedule && <p>{paceText(estimate, schedule)}</p>}
      {schedule && <p>Its next slot is at {schedule.next[0]}.</p>}
      {original && schedule && schedule.name !== original.name && (
        <p>⚠ With another name it is a new schedule, and {original.name} is removed.</p>
      )}
      {warnings.map(({ text }) => (
        <p key={text}>⚠ {capitalized(text)}.</p>
      ))}
    </>
  );
}

function Standing(): JSX.Element {
  const { problem, checked } = useEditor();
  const { answer, failure } = checked;
  if (problem?.kind === "missing") return <p className="faint">{problem.cause}</p>;
  if (problem?.kind === "local")
    return <p className="error-text">✗ This spec needs the command line, as shown below.</p>;
  if (problem)
    return (
      <p className="error-text">✗ Correct {problem.key ?? "the error below"} to see an estimate.</p>
    );
  if (failure) return <p className="error-text">✗ Cannot check the spec: {failure}.</p>;
  if (answer?.estimate) return <Remarks answer={answer} estimate={answer.estimate} />;
  return (
    <p className="faint" aria-busy="true">
      Checking…
    </p>
  );
}

function briefText({ checked, problem }: EditorState): string {
  const estimate = checked.answer?.estimate;
  if (problem) return problem.kind === "missing" ? problem.cause : "✗ The spec has an error.";
  if (!estimate) return checked.failure ? "✗ Cannot check the spec." : "Checking…";
  const [requests, tokens, cost] = figuresOf(estimate);
  if (estimate.has_more_steps) return "The search decides the total.";
  if (estimate.is_open_ended) return "The server's speed decides the total.";
  return `${requests} requests, ${tokens} tokens, cost ${cost}`;
}

/** On a narrow screen it stays at the bottom, with the estimate in brief. */
function SubmitBar(): JSX.Element {
  const editor = useEditor();
  const { isSchedule, isBusy, send } = editor;
  return (
    <div className="submit-bar">
      <span>{briefText(editor)}</span>
      <button type="button" className="button primary" aria-disabled={isBusy} onClick={send}>
        {isSchedule ? "Save schedule" : "Run now"}
      </button>
    </div>
  );
}

export function EstimateCard(): JSX.Element {
  const { checked, problem, isSchedule } = useEditor();
  return (
    <Card title="Estimate" actions={<SubmitBar />}>
      <Figures estimate={problem ? null : checked.answer?.estimate} />
      <div className={isSchedule ? "estimate-remarks taller" : "estimate-remarks"} role="status">
        <Standing />
      </div>
    </Card>
  );
}
