import { Screen } from "../shell/Screen";

export function OverviewScreen(): JSX.Element {
  return <Screen title="Overview">Not built yet.</Screen>;
}
