// A run's latency, with a line for each target. A run that has none yet has the same lines.
import { figure } from "../../text/numbers";
import { Run, RunList, TargetLatency } from "../api/runs";
import { targetTitleOf } from "./run_text";

type SamplesNeeded = RunList["samples_needed"];

const PERCENTILES = ["p50", "p95"] as const;

function latenciesOf(run: Run): TargetLatency[] {
  return run.e2e_ms ?? run.ttft_ms ?? [];
}

function isThin(latency: TargetLatency | undefined, needed: number): boolean {
  return latency !== undefined && latency.count > 0 && latency.count < needed;
}

export function hasThinLatency(run: Run, needed: SamplesNeeded): boolean {
  return latenciesOf(run).some((latency) => isThin(latency, needed.p95));
}

export function LatencyHeading(): JSX.Element {
  return (
    <div className="latency">
      <span>Target</span>
      <span>TTFT p50</span>
      <span>p95 (ms)</span>
    </div>
  );
}

export function Latencies({ run, needed }: { run: Run; needed: SamplesNeeded }): JSX.Element {
  const metric = run.e2e_ms === undefined ? "TTFT" : "E2E";
  const lines = run.target_names.map((name, index) => {
    const latency = latenciesOf(run).find(({ target }) => target === name);
    return (
      <div className="latency" key={name}>
        <span>
          {targetTitleOf(run, index)}{" "}
          {metric === "E2E" && <span className="faint">(E2E, not TTFT)</span>}
        </span>
        {PERCENTILES.map((percentile) => (
          <span key={percentile} data-title={`${metric} ${percentile} (ms)`}>
            {figure(latency?.[percentile])}
            {isThin(latency, needed[percentile]) && <span className="footnote-mark">*</span>}
          </span>
        ))}
      </div>
    );
  });
  return <>{lines}</>;
}
