// A schedule's targets by its regions. Only a current result has a colour and a large figure.
import { counted, figure, figureAgainst } from "../../text/numbers";
import { CellResult, isOutOfDate, StatusCell, useFleetStatus } from "../api/status";
import { RelativeTime } from "../controls/Moment";
import { addresses } from "../navigation/addresses";
import "./StatusMatrix.css";

interface Look {
  sign: string;
  tone: string;
  /** In place of a label that would not fit beside most regions. */
  word?: string;
}

const LOOKS: Record<string, Look> = {
  ok: { sign: "✓", tone: "good" },
  missed: { sign: "✗", tone: "bad", word: "missed" },
  errors: { sign: "✗", tone: "bad" },
  down: { sign: "▼", tone: "bad" },
  recovering: { sign: "↗", tone: "plain" },
};
const UNKNOWN_LOOK: Look = { sign: "○", tone: "plain" };
const RESULT_WORDS = { ok: "ok", missed: "missed", down: "down", no_data: "no data" };
const METRIC_NAMES = { ttft: "TTFT", e2e: "E2E" };

/** Such as "1,232 ms TTFT p95", for the rule "ttft p95 < 1s". */
function MissedFigure({ miss }: { miss: NonNullable<CellResult["miss"]> }): JSX.Element {
  const { rule, value, bound, unit } = miss;
  const measure = rule
    .replace(/\s*[<>].*/, "")
    .replace(/^(ttft|ttfa|tpot|itl|e2e)\b/, (name) => name.toUpperCase());
  const suffix = unit === "%" ? unit : ` ${unit}`;
  return (
    <>
      <b>{value === null ? "not met" : figureAgainst(value, bound) + suffix}</b> {measure}
    </>
  );
}

function CurrentFigure({ result }: { result: CellResult }): JSX.Element {
  const { status, latency, miss } = result;
  if (miss) return <MissedFigure miss={miss} />;
  if (!latency) return <>{status === "down" ? "every request failed" : "no latency known"}</>;
  return (
    <>
      <b>{figure(latency.p50_ms)} ms</b> {METRIC_NAMES[latency.metric]} p50
    </>
  );
}

function Requests({ count, failed }: NonNullable<CellResult["requests"]>): JSX.Element {
  if (failed === 0) return <> · {counted(count, "request")}</>;
  return (
    <>
      {" · "}
      <strong>
        {figure(failed)}/{figure(count)} failed
      </strong>
    </>
  );
}

function pastText(result: CellResult | null): string {
  if (!result) return "never measured";
  const latency =
    result.latency && result.status === "ok" ? `, ${figure(result.latency.p50_ms)} ms` : "";
  return `was ${RESULT_WORDS[result.status]}${latency}`;
}

function Cell({ cell }: { cell: StatusCell }): JSX.Element {
  const { region, status, label, is_current: isCurrent, latest } = cell;
  const { sign, tone, word } = LOOKS[status] ?? UNKNOWN_LOOK;
  return (
    <a
      className={`matrix-cell ${isCurrent ? tone : "past"}`}
      href={latest?.run ? addresses.run(latest.run) : undefined}
    >
      <span className="matrix-heading">
        <span className="matrix-region">{region}</span>
        <span className="matrix-status">
          {sign} {word ?? label}
        </span>
      </span>
      <span className="matrix-figure">
        {isCurrent && latest ? <CurrentFigure result={latest} /> : pastText(latest)}
      </span>
      <span className="matrix-age">
        {latest?.at && <RelativeTime at={latest.at} />}
        {isCurrent && latest?.requests && <Requests {...latest.requests} />}
      </span>
    </a>
  );
}

function withoutAnswer(cell: StatusCell): StatusCell {
  return { ...cell, status: "unknown", label: "not known", is_current: false };
}

export function StatusMatrix({ cells }: { cells: StatusCell[] }): JSX.Element {
  const shown = isOutOfDate(useFleetStatus()) ? cells.map(withoutAnswer) : cells;
  const targets = [...new Set(cells.map(({ target }) => target))];
  if (targets.length === 0) return <p className="note">No run has given a result yet.</p>;
  return (
    <div className="matrix">
      {targets.map((target) => (
        <div key={target} className="matrix-row" role="group" aria-label={target}>
          <span className="matrix-target">{target}</span>
          <div className="matrix-cells">
            {shown
              .filter((cell) => cell.target === target)
              .map((cell) => (
                <Cell key={cell.region} cell={cell} />
              ))}
          </div>
        </div>
      ))}
    </div>
  );
}
