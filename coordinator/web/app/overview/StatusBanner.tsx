// The answer, at the top of the overview.
import { Tone, VerdictBanner } from "../../components/VerdictBanner";
import { counted } from "../../text/numbers";
import { roughDuration, utcTime, utcTimeOfDay } from "../../text/times";
import { capitalized } from "../../text/words";
import { FleetStatus, useFleetStatus } from "../api/status";
import { groupByOutage, isFiring, Outage } from "./ProblemList";

const TONES: Record<FleetStatus["status"], Tone> = { ok: "good", failing: "bad", unknown: "plain" };

const MOST_REGIONS_NAMED = 2;

function placeOf({ problem: { subject, target, region }, otherRegions }: Outage): string {
  if (!target) return subject;
  const regions = [region, ...otherRegions];
  const areMany = regions.length > MOST_REGIONS_NAMED;
  return `${target} from ${areMany ? counted(regions.length, "region") : regions.join(" and ")}`;
}

/** One fault is told with where and for how long, and several are counted. */
function headlineOf({ text, at, problems }: FleetStatus): string {
  const [outage, ...others] = groupByOutage(problems.filter((problem) => problem.is_fault));
  if (!outage || others.length > 0) return text;
  const { label, since } = outage.problem;
  const length = since === null ? "" : `, for ${roughDuration(Math.max(0, at - since))}`;
  return `${capitalized(label)}: ${placeOf(outage)}${length}.`;
}

function alertsText({ problems }: FleetStatus): string {
  const firing = problems.filter(isFiring).length;
  const pending = problems.filter(({ alert }) => alert === "pending").length;
  const firingText = firing > 0 ? `${counted(firing, "alert")} firing` : "No alert is firing";
  return pending > 0 ? `${firingText}, ${pending} pending` : firingText;
}

export function StatusBanner({ status }: { status: FleetStatus }): JSX.Element {
  return (
    <VerdictBanner
      tone={TONES[status.status]}
      headline={headlineOf(status)}
      detail={`${alertsText(status)}. Checked at ${utcTimeOfDay(status.at).slice(0, 8)} UTC.`}
    />
  );
}

export function NoAnswerBanner(): JSX.Element {
  const { data, error } = useFleetStatus();
  return (
    <VerdictBanner
      tone={error ? "bad" : "plain"}
      headline={error ? `The status is not known: ${error.message}.` : "Asking serve again…"}
      detail={data && `What follows is from ${utcTime(data.at)} UTC, and may no longer be true.`}
    />
  );
}

export function WelcomeBanner(): JSX.Element {
  return (
    <section className="overview-welcome">
      <h2>Welcome to ttfleet</h2>
      <p>
        This server is ready, and has measured nothing yet. Once it does, this page says whether
        anything is wrong, where, and since when.
      </p>
    </section>
  );
}
