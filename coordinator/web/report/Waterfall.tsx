import { Legend } from "../components/chart/Legend";
import { Color } from "../components/chart/series";
import { Segment, StackedBar } from "../components/StackedBar";
import { RequestRecord } from "./summary";

/** A small bar has no room for every phase, so neighbours of a kind are drawn as one. */
const KINDS: { label: string; color: Color; phases: string[] }[] = [
  { label: "lag", color: "--phase-lag", phases: ["lag"] },
  { label: "network", color: "--phase-network", phases: ["dns", "connect", "tls", "upload"] },
  { label: "wait", color: "--phase-wait", phases: ["headers", "first_token"] },
  { label: "rest of the answer", color: "--phase-generation", phases: ["body"] },
  { label: "generation", color: "--phase-generation", phases: ["generation"] },
  { label: "until it failed", color: "--bad", phases: ["until_end"] },
];

function segmentsOf(request: RequestRecord): Segment[] {
  return KINDS.flatMap(({ label, color, phases }) => {
    const own = request.phases.filter(({ name }) => phases.includes(name));
    const value = own.reduce((sum, { ms }) => sum + ms, 0);
    return value > 0 ? [{ label, color, value }] : [];
  });
}

export function colorOfPhase(name: string): Color {
  return KINDS.find(({ phases }) => phases.includes(name))?.color ?? "--phase-unattributed";
}

/** From when it was due until it ended. */
export function totalMs({ phases }: RequestRecord): number {
  return phases.reduce((sum, { ms }) => sum + ms, 0);
}

/** One request's phases, in order of time. */
export function Waterfall(props: { request: RequestRecord; fullMs: number }): JSX.Element {
  return <StackedBar segments={segmentsOf(props.request)} fullValue={props.fullMs} unit="ms" />;
}

export function WaterfallLegend({ requests }: { requests: RequestRecord[] }): JSX.Element {
  const used = new Set(requests.flatMap(segmentsOf).map(({ label }) => label));
  const kinds = KINDS.filter(({ label }) => used.has(label));
  return <Legend entries={kinds.map(({ label, color }) => ({ label, color, shape: "block" }))} />;
}
