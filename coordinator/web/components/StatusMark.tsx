import "./StatusMark.css";

/** A verdict's status, or why there is none. */
export type Status = "ok" | "missed" | "down" | "no_data" | "unjudged" | "waiting" | "running";

const MARKS: Record<Status, { sign: string; word: string; tone: string }> = {
  ok: { sign: "✓", word: "met", tone: "good" },
  missed: { sign: "✗", word: "missed", tone: "bad" },
  down: { sign: "▼", word: "down", tone: "bad" },
  no_data: { sign: "○", word: "no data", tone: "unknown" },
  unjudged: { sign: "○", word: "not judged", tone: "unknown" },
  waiting: { sign: "◌", word: "waiting", tone: "live" },
  running: { sign: "●", word: "running", tone: "live" },
};

/** An outcome as a sign, a word and a colour. `text` takes the place of the usual word. */
export function StatusMark({ status, text }: { status: Status; text?: string }): JSX.Element {
  const { sign, word, tone } = MARKS[status];
  return (
    <span className={`status ${tone}`}>
      {sign} {text ?? word}
    </span>
  );
}
