// What the list and a schedule's own screen both say of it.
import { StatusMark } from "../../components/StatusMark";
import { figure, money } from "../../text/numbers";
import { utcTime } from "../../text/times";
import { Problem, useFleetStatus, useServerTime } from "../api/status";
import { RelativeTime } from "../controls/Moment";
import { Schedule } from "./schedule";

/** Active is not green: it says that slots come, and nothing of how they go. */
export function StateMark({ schedule: { state } }: { schedule: Schedule }): JSX.Element {
  if (state === "active") return <StatusMark status="running" text="active" />;
  if (state === "spent") return <StatusMark status="missed" text="budget spent" />;
  return <StatusMark status={state === "broken" ? "missed" : "unjudged"} text={state} />;
}

export function NextStart({ schedule }: { schedule: Schedule }): JSX.Element {
  const now = useServerTime();
  if (schedule.next_at === null)
    return <>{schedule.state === "paused" ? "once it is resumed" : "none"}</>;
  return (
    <>
      {schedule.next_at > now + 1 ? <RelativeTime at={schedule.next_at} /> : "now"}
      <span className="schedule-detail">{utcTime(schedule.next_at)} UTC</span>
    </>
  );
}

function tokensText({ spent, budget }: Schedule): string {
  const bound = budget.tokens === null ? "" : ` of ${figure(budget.tokens)}`;
  return `${figure(spent.tokens)}${bound} tokens`;
}

function costText({ spent, budget, currency }: Schedule): string | null {
  if (budget.cost !== null) return `${money(spent.cost, null)} of ${money(budget.cost, currency)}`;
  return spent.cost === null ? null : money(spent.cost, currency);
}

/** Of the budget that runs out first; null if it has none. */
function spentShare({ spent, budget }: Schedule): number | null {
  if (budget.tokens === null && budget.cost === null) return null;
  return Math.max(
    spent.tokens / (budget.tokens ?? Infinity),
    (spent.cost ?? 0) / (budget.cost ?? Infinity),
  );
}

export function Spending({ schedule }: { schedule: Schedule }): JSX.Element {
  const share = spentShare(schedule);
  const details = [costText(schedule), share === null && "no budget"].filter(Boolean);
  return (
    <>
      {tokensText(schedule)}
      <span className="schedule-detail">{details.join(", ")}</span>
      {share !== null && (
        <progress className="schedule-budget" aria-label="Share of the budget" value={share} />
      )}
    </>
  );
}

/** Its own, and those of its regions that have no agent. The most urgent first. */
export function useProblemsOf(name: string): Problem[] {
  const { problems = [], schedules = [] } = useFleetStatus().data ?? {};
  const cells = schedules.find((schedule) => schedule.name === name)?.cells ?? [];
  const leavesCell = ({ kind, region }: Problem): boolean =>
    kind === "no_agent" && cells.some((cell) => cell.status === kind && cell.region === region);
  return problems.filter((problem) => problem.schedule === name || leavesCell(problem));
}
