// The answer, at the top of the overview.
import { Tone, VerdictBanner } from "../../components/VerdictBanner";
import { counted } from "../../text/numbers";
import { utcTime, utcTimeOfDay } from "../../text/times";
import { FleetStatus, useFleetStatus } from "../api/status";
import { isFiring } from "./ProblemList";

const TONES: Record<FleetStatus["status"], Tone> = { ok: "good", failing: "bad", unknown: "plain" };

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
      headline={status.text}
      detail={`${alertsText(status)}. Checked at ${utcTimeOfDay(status.at).slice(0, 8)} UTC.`}
    />
  );
}

export function NoAnswerBanner(): JSX.Element {
  const { data, error } = useFleetStatus();
  return (
    <VerdictBanner
      tone="bad"
      headline={`The status is not known: ${error?.message}.`}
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
