// When something was wrong in a run: outages, failures, unsent requests and stalls.
import { counted, figure, isKnown, Maybe } from "../text/numbers";
import { duration } from "../text/times";
import { labelOf, Place } from "./rows";
import { failedCount, Group, TimelinePoint } from "./summary";

/** In seconds since the start. */
export interface Span {
  from: number;
  to: number;
}

export type IncidentKind = "outage" | "failed" | "unsent" | "stalled";

export interface Incident {
  kind: IncidentKind;
  place: string;
  text: string;
  spans: Span[];
}

/** More regions than this share one row for a kind of incident, and are not named. */
const MOST_REGIONS_APART = 3;

/** Fewer share one too, if each had the incident for this much of the time that any had it. */
const LEAST_SHARED_TIME = 0.75;

/** Times are rounded, so periods that touch may seem this far apart. */
const TOUCHING_S = 0.005;

/** An older summary does not give the width, which is then the distance to a neighbour. */
export function periodsOf(timeline: TimelinePoint[]): (Span & { point: TimelinePoint })[] {
  const [first, second] = timeline;
  const usualWidth = first && second ? second.at_s - first.at_s : 0;
  return timeline.map((point) => {
    const half = (point.width_s ?? usualWidth) / 2;
    return { from: point.at_s - half, to: point.at_s + half, point };
  });
}

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const { from, to } of [...spans].sort((one, other) => one.from - other.from)) {
    const last = result.at(-1);
    if (last && from <= last.to + TOUCHING_S) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}

function lengthOf(spans: Span[]): number {
  return merged(spans).reduce((total, { from, to }) => total + to - from, 0);
}

function areAlike(spansByRegion: Span[][]): boolean {
  const least = LEAST_SHARED_TIME * lengthOf(spansByRegion.flat());
  return spansByRegion.every((spans) => lengthOf(spans) >= least);
}

function periodsWith(group: Group, valueOf: (point: TimelinePoint) => Maybe): Span[] {
  return periodsOf(group.timeline ?? []).filter(({ point }) => (valueOf(point) ?? 0) > 0);
}

function sum(groups: Group[], countOf: (group: Group) => Maybe): number {
  return groups
    .map(countOf)
    .filter(isKnown)
    .reduce((total, count) => total + count, 0);
}

function unsentCount({ unsent }: Group): number {
  return unsent;
}

function describeOutages(groups: Group[], spans: Span[]): string {
  const longest = spans.reduce((most, span) =>
    span.to - span.from > most.to - most.from ? span : most,
  );
  const bound = groups.length > 1 ? "up to " : "";
  const when = `${bound}${duration(longest.to - longest.from)} from ${duration(longest.from)}`;
  const unlisted = sum(groups, ({ outages }) => outages && outages.count - outages.longest.length);
  const more = unlisted > 0 ? `; ${figure(unlisted)} shorter ones are not drawn` : "";
  if (spans.length === 1) return `outage of ${when}${more}`;
  return `${counted(spans.length, "outage")}, the longest ${when}${more}`;
}

interface KindOfIncident {
  kind: IncidentKind;
  spansOf: (group: Group) => Span[];
  describe: (groups: Group[], spans: Span[]) => string;
}

const KINDS: KindOfIncident[] = [
  {
    kind: "outage",
    spansOf: ({ outages }) =>
      (outages?.longest ?? []).map((each) => ({
        from: each.from_s,
        to: each.from_s + each.duration_s,
      })),
    describe: describeOutages,
  },
  {
    kind: "failed",
    spansOf: (group) => periodsWith(group, (point) => point.errors_per_s),
    describe: (groups) => `${counted(sum(groups, failedCount), "request")} failed`,
  },
  {
    kind: "unsent",
    spansOf: (group) => periodsWith(group, (point) => point.unsent_per_s),
    describe: (groups) => `${counted(sum(groups, unsentCount), "request")} unsent`,
  },
  {
    kind: "stalled",
    spansOf: (group) => periodsWith(group, (point) => point.stalled),
    describe: () => "answers stalled in mid-stream",
  },
];

function incidentsOfKind(
  { kind, spansOf, describe }: KindOfIncident,
  regions: Place[],
): Incident[] {
  const incident = (place: string, groups: Group[]): Incident => {
    const spans = merged(groups.flatMap(spansOf));
    return { kind, place, spans, text: describe(groups, spans) };
  };
  const hit = regions.flatMap(({ group, ...place }) =>
    group && spansOf(group).length > 0 ? [{ ...place, group }] : [],
  );
  const groups = hit.map(({ group }) => group);
  const together = (names: string): Incident[] => [
    incident(labelOf(names, hit[0]?.target ?? ""), groups),
  ];
  if (hit.length > MOST_REGIONS_APART) return together(counted(hit.length, "region"));
  if (hit.length > 1 && areAlike(groups.map(spansOf)))
    return together(hit.map(({ region }) => region).join(", "));
  return hit.map(({ label, group }) => incident(label, [group]));
}

export function incidentsOf(regions: Place[]): Incident[] {
  const targets = [...new Set(regions.map(({ target }) => target))];
  return targets.flatMap((target) => {
    const own = regions.filter((region) => region.target === target);
    return KINDS.flatMap((kind) => incidentsOfKind(kind, own));
  });
}
