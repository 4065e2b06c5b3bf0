import { duration } from "../../text/times";
import { useFleetStatus } from "../api/status";

export function NoAnswerNotice(): JSX.Element | null {
  const { error, answeredAt } = useFleetStatus();
  if (!error) return null;
  const age = answeredAt && duration(Math.round((Date.now() - answeredAt) / 1000));
  return (
    <p className="notice bad">
      <span>
        <strong role="alert">No answer: {error.message}.</strong>{" "}
        {age && `What you see is ${age} old.`} The app keeps trying.
      </span>
    </p>
  );
}
