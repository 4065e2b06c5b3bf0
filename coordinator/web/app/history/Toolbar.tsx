import { Select } from "../controls/Select";
import { changeQuery } from "../navigation/location";
import { Choices } from "./choices";
import { NameChoice } from "./NameChoice";
import { RangeChoice } from "./RangeChoice";

const METRICS = [
  ["ttft", "TTFT"],
  ["e2e", "End to end"],
  ["tpot", "Time per output token"],
  ["itl", "Inter-token latency"],
  ["tokens_per_s", "Tokens/s per user"],
  ["errors", "Errors"],
  ["bad_answers", "Bad answers"],
  ["ttfa", "First answer token"],
  ["ttft_from_due", "TTFT from due"],
  ["e2e_from_due", "End to end from due"],
  ["lag", "Lag"],
  ["input_tokens", "Input tokens"],
  ["output_tokens", "Output tokens"],
] as const;

const SHARES = ["errors", "bad_answers"];
const STATISTICS = ["p5", "p50", "p90", "p95", "p99", "mean", "min", "max"];

function StatisticChoice({ choices: { metric, percentile } }: { choices: Choices }): JSX.Element {
  const isShare = SHARES.includes(metric);
  const usual = isShare ? "share" : metric === "tokens_per_s" ? "p5" : "p95";
  return (
    <Select
      label="Statistic"
      options={STATISTICS.map((name) => [name, name])}
      value={percentile.replace(/^\d/, "p$&") || usual}
      isDisabled={isShare}
      onChange={(chosen) => changeQuery({ percentile: chosen })}
    />
  );
}

function chooseMetric(metric: string): void {
  changeQuery(SHARES.includes(metric) ? { metric, percentile: "" } : { metric });
}

/** `metric` is the one that the server chose, once it has answered. */
export function Toolbar({ choices, metric }: { choices: Choices; metric?: string }): JSX.Element {
  return (
    <div className="toolbar history-toolbar">
      <NameChoice name={choices.name} />
      <Select
        label="Metric"
        options={METRICS}
        value={choices.metric || (metric ?? "ttft")}
        onChange={chooseMetric}
      />
      <StatisticChoice choices={choices} />
      <RangeChoice from={choices.from} to={choices.to} />
    </div>
  );
}
