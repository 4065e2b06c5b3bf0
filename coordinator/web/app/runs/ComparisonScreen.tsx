import { Screen } from "../shell/Screen";

export function ComparisonScreen(): JSX.Element {
  return <Screen title="Comparison">Not built yet.</Screen>;
}
