// Each region at a glance. At a run's end, its final figures take the place of the live ones.
import { ReactNode } from "react";

import { StatusMark } from "../../components/StatusMark";
import { Column, Table } from "../../components/Table";
import { Report, waitOf } from "../../report/report";
import { labelOf, Place, regionsOf } from "../../report/rows";
import { failedCount } from "../../report/summary";
import { figure, isKnown, Maybe, UNKNOWN } from "../../text/numbers";
import { roughDuration } from "../../text/times";
import { ProgressRow, Run } from "../api/runs";
import { sendsDocuments } from "./request_query";

type RegionState = "sending" | "silent" | "lost" | "ended";

interface LiveRow extends ProgressRow {
  state?: RegionState;
  /** How many answers its percentiles are of. */
  recent?: number;
  last_answer_s?: Maybe;
}

type Percentile = "p50" | "p95";

interface Row {
  label: string;
  mark: ReactNode;
  ended: Maybe;
  failed: Maybe;
  p50: string;
  p95: string;
}

/** After this long without an answer, a row's percentiles are not shown as current. */
const LONGEST_QUIET_S = 5;

const MARKS: Record<RegionState, ReactNode> = {
  sending: null,
  silent: <StatusMark status="no_data" text="not heard from" />,
  lost: <StatusMark status="down" text="lost" />,
  ended: <StatusMark status="no_data" text="ended" />,
};

function latencyText(value: Maybe, samples: number, samplesNeeded = 0): string {
  if (!isKnown(value)) return UNKNOWN;
  return `${figure(value)} ms${samples < samplesNeeded ? " (few samples)" : ""}`;
}

function failedCell({ failed }: Row): ReactNode {
  return <span className={failed ? "bad-figure" : undefined}>{figure(failed)}</span>;
}

function RegionTable({ rows, wait }: { rows: Row[]; wait: string }): JSX.Element | null {
  const columns: Column<Row>[] = [
    {
      title: "region",
      cell: ({ label, mark }) => (
        <>
          {label} {mark}
        </>
      ),
    },
    { title: "requests", width: "13%", cell: ({ ended }) => figure(ended) },
    { title: "failed", width: "13%", cell: failedCell },
    { title: `${wait} p50`, width: "20%", cell: ({ p50 }) => p50 },
    { title: `${wait} p95`, width: "20%", cell: ({ p95 }) => p95 },
  ];
  if (rows.length === 0) return null;
  return <Table columns={columns} rows={rows} keyOf={({ label }) => label} />;
}

function quietMark(seconds: number): ReactNode {
  return <StatusMark status="no_data" text={`last answer ${roughDuration(seconds)} ago`} />;
}

/** Only a region that is sending, and gets answers, has a current latency. */
function liveRow(row: LiveRow, hasTargets: boolean, report: Report | undefined): Row {
  const { region, target, state = "sending", ended, failed, recent = 0 } = row;
  const quietS = row.last_answer_s ?? 0;
  const isQuiet = state === "sending" && quietS >= LONGEST_QUIET_S;
  const percentile = (name: Percentile): string => {
    const value = state === "sending" ? (row[`e2e_${name}_ms`] ?? row[`ttft_${name}_ms`]) : null;
    const text = latencyText(value, recent, report?.samples_needed[name]);
    return isQuiet && isKnown(value) ? `was ${text}` : text;
  };
  return {
    label: labelOf(region, hasTargets ? target : ""),
    mark: isQuiet ? quietMark(quietS) : MARKS[state],
    ended,
    failed,
    p50: percentile("p50"),
    p95: percentile("p95"),
  };
}

export function LiveRegions({ run, report }: { run: Run; report?: Report }): JSX.Element {
  const given = run.progress?.rows ?? [];
  const hasTargets = new Set(given.map(({ target }) => target)).size > 1;
  const rows = given.map((row) => liveRow(row, hasTargets, report));
  const wait = sendsDocuments(run) ? "recent E2E" : "recent TTFT";
  return <RegionTable rows={rows} wait={wait} />;
}

function finalRow({ label, troubles, group }: Place, report: Report): Row {
  const wait = group?.[`${waitOf(report).key}_ms`];
  const percentile = (name: Percentile): string =>
    latencyText(wait?.[name], wait?.count ?? 0, report.samples_needed[name]);
  return {
    label,
    mark: troubles.map((status) => <StatusMark key={status} status={status} />),
    ended: group?.requests,
    failed: group && failedCount(group),
    p50: percentile("p50"),
    p95: percentile("p95"),
  };
}

/** Of a sweep, those of one step, as while it was live. */
export function FinalRegions({ report }: { report: Report }): JSX.Element {
  const { sweep } = report.summary;
  const step = sweep?.steps?.at(-1);
  const atStep = sweep && step ? `, at ${sweep.parameter} ${step.value}` : "";
  const rows = regionsOf(step ?? report.summary).map((place) =>
    finalRow({ ...place, label: place.label + atStep }, report),
  );
  return <RegionTable rows={rows} wait={waitOf(report).name} />;
}
