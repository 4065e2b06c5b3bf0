// The top card: how far a live run has come, or the verdict of one that has ended.
import { ComponentProps } from "react";

import { VerdictBanner } from "../../components/VerdictBanner";
import { hasRequests, totalsOf } from "../../report/rows";
import { isStillGoing } from "../../report/summary";
import { duration } from "../../text/times";
import { capitalized } from "../../text/words";
import { isLive, Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { HeldHeight } from "./HeldHeight";
import { FinalRegions, LiveRegions } from "./RegionFigures";
import { pauseAfter, View } from "./use_view";

interface Props {
  run: Run;
  view: Resource<View>;
  /** It was live when the screen opened. */
  isWatched: boolean;
}

type Banner = ComponentProps<typeof VerdictBanner>;

function sentence(text: string): string {
  return `${capitalized(text)}.`;
}

function liveHeadline({ state, has_started: hasStarted, sweep, progress }: Run): string {
  if (state === "waiting") return "Waiting to start";
  if (!hasStarted) return "Starting";
  const subject = sweep ? `Running step ${sweep.steps}` : "Running";
  return progress ? `${subject}: ${Math.floor(100 * progress.fraction)}%` : subject;
}

function SoFar({ view }: { view?: View }): JSX.Element | null {
  const hasFigures =
    view && (view.summary.sweep?.steps ?? [view.summary]).flatMap(totalsOf).some(hasRequests);
  const pauseMs = view && pauseAfter(view);
  if (!hasFigures || !pauseMs) return null;
  return (
    <div>
      So far, without the requests in flight: {view.headline} The report is renewed every{" "}
      {duration(Math.round(pauseMs / 1000))}.
    </div>
  );
}

/** It has no colour and no sign, since nothing is decided yet. */
function liveBanner({ run, view }: Props): Banner {
  const { progress } = run;
  const note = progress?.notes.at(-1);
  return {
    tone: "plain",
    headline: liveHeadline(run),
    detail: progress
      ? sentence(progress.text.replace(/^waiting: /, ""))
      : "Another process drives it, so only what it has stored is shown.",
    children: (
      <>
        {progress && <progress aria-label="Progress" value={progress.fraction} />}
        <LiveRegions run={run} report={view.data} />
        <div className="note so-far">
          <SoFar view={view.data} />
          {note && <div>Latest note: {note}</div>}
        </div>
      </>
    ),
  };
}

function endedBanner({ view: { data: view, error }, isWatched }: Props): Banner {
  if (!view || isStillGoing(view.summary.run))
    return { tone: "plain", headline: error ? "No verdict to show" : "Working out the verdict…" };
  const { tone, headline, detail } = view;
  return {
    tone,
    headline,
    detail,
    children: isWatched && <FinalRegions report={view} />,
  };
}

export function Answer(props: Props): JSX.Element {
  const { run, view, isWatched } = props;
  const { children, ...banner } = isLive(run) ? liveBanner(props) : endedBanner(props);
  return (
    <HeldHeight className="run-answer" isHeld={isWatched || !view.data}>
      <VerdictBanner {...banner}>
        {children}
        {view.data?.is_simulated && <p className="note">The server was simulated.</p>}
      </VerdictBanner>
    </HeldHeight>
  );
}
