// An estimate in words. Each says what its figures cover.
import { counted, figure, money } from "../../text/numbers";
import { Estimate, SchedulePreview } from "./use_check";

const DAYS_A_MONTH = 30;

/** "1.23M". */
export function tokenCount(tokens: number): string {
  return tokens.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

export function scopeText(estimate: Estimate): string {
  const { steps, regions, requests, is_open_ended, has_more_steps } = estimate;
  const search = has_more_steps ? " The search takes more steps, at other loads." : "";
  const perRequests = estimate.cost === null ? "The tokens are" : "Tokens and cost are";
  if (is_open_ended)
    return `The server's speed sets the total. ${perRequests} for every ${figure(requests)} requests.${search}`;
  if (has_more_steps) return `For the first step only.${search}`;
  const subject = steps > 1 ? `all ${steps} steps` : "one run";
  return `For ${subject} from ${counted(regions, "region")}, with every turn sent, the longest answers and nothing cached.`;
}

/** Empty for a cost of tokens, which needs no remark. */
export function costText({ cost, cost_by_the_hour }: Estimate): string {
  if (cost !== null) return "";
  if (cost_by_the_hour !== null) return "The cost is the price by the hour, for that duration.";
  return "A cost needs prices for tokens, or hourly ones and a duration.";
}

/** Undefined for a run at one set time. */
export function paceText(
  estimate: Estimate,
  { runs_per_day: runs }: SchedulePreview,
): string | undefined {
  if (runs === 0) return undefined;
  const pace = `${counted(runs, "run")} a day`;
  if (estimate.is_open_ended) return `${pace}.`;
  const tokens = tokenCount(runs * (estimate.input_tokens + estimate.output_tokens));
  if (estimate.cost === null) return `${pace}: about ${tokens} tokens.`;
  const daily = money(runs * estimate.cost, estimate.currency);
  const monthly = money(DAYS_A_MONTH * runs * estimate.cost, estimate.currency);
  return `${pace}: about ${tokens} tokens and ${daily}, so ${monthly} for ${DAYS_A_MONTH} days at that pace.`;
}
