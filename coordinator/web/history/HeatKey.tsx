import { FAILING_PERCENT } from "./heat_scale";

const RAMP_MEANINGS: Partial<Record<string, string>> = {
  errors: "more failures",
  bad_answers: "more bad answers",
};

/** What the heat map's colours and marks mean. */
export function HeatKey({ metric }: { metric: string }): JSX.Element {
  return (
    <ul className="heat-key">
      <li>
        <span className="sample ramp" /> {RAMP_MEANINGS[metric] ?? "stronger is slower"}
      </li>
      <li>
        <span className="sample failing" /> {FAILING_PERCENT}% or more failed, or a run was down
      </li>
      <li>
        <span className="sample missed-slo" /> a run missed its SLO
      </li>
      <li>
        <span className="sample noted" /> has a note
      </li>
      <li>small figure: requests</li>
      {metric !== "errors" && <li>✗ failed or unsent</li>}
      <li>~ too few for this percentile</li>
    </ul>
  );
}
