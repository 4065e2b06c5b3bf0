import { Page } from "../components/Page";
import { counted } from "../text/numbers";
import { Comparison, sweptParameter } from "./comparison";
import { ComparisonView } from "./ComparisonView";

export function ComparisonPage({ data: comparison }: { data: Comparison }): JSX.Element {
  const noun = sweptParameter(comparison) === null ? "run" : "sweep";
  return (
    <Page title="Comparison" facts={[counted(comparison.runs.length, noun)]}>
      <ComparisonView comparison={comparison} />
    </Page>
  );
}
