import { Card } from "../../components/Card";
import { useEditor } from "./use_editor";

/** What `serve` takes the draft to mean, and when a schedule would start. */
export function PlanCard(): JSX.Element | null {
  const { checked, problem } = useEditor();
  if (problem || !checked.answer?.estimate) return null;
  const { workload, schedule, estimate } = checked.answer;
  const timing = schedule && [
    { label: "When", text: schedule.when },
    { label: "Next starts", text: schedule.next.join("\n") },
  ];
  return (
    <Card title={estimate.steps > 1 || estimate.has_more_steps ? "Plan of the first step" : "Plan"}>
      <dl className="plan-entries">
        {[...(timing ?? []), ...workload].map(({ label, text }, index) => (
          <div key={index}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
