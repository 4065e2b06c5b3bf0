// A schedule's recent slots in one line, the newest on the right.
import { Slot } from "./schedule";
import { Outcome, outcomeOf, OUTCOMES } from "./slot_outcome";

export const SLOTS_IN_STRIP = 16;

function Sign({ outcome: { sign, tone } }: { outcome: Outcome }): JSX.Element {
  return <span className={`slot-sign ${tone}`}>{sign}</span>;
}

export function SlotStrip({ slots }: { slots: Slot[] }): JSX.Element {
  const words = slots.map((slot) => outcomeOf(slot).word).reverse();
  const label = slots.length > 0 ? `Newest first: ${words.join("; ")}` : "No slot yet";
  return (
    <span className="slot-strip" role="img" aria-label={label}>
      {Array.from({ length: SLOTS_IN_STRIP - slots.length }, (_, index) => (
        <span key={index} className="slot-sign unused" />
      ))}
      {slots.map((slot) => (
        <Sign key={slot.due_at} outcome={outcomeOf(slot)} />
      ))}
    </span>
  );
}

export function SlotKey(): JSX.Element {
  return (
    <span className="slot-key">
      {Object.values(OUTCOMES).map((outcome) => (
        <span key={outcome.word}>
          <Sign outcome={outcome} /> {outcome.word}
        </span>
      ))}
    </span>
  );
}
