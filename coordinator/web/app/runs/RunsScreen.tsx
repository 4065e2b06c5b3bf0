import { Screen } from "../shell/Screen";

export function RunsScreen(): JSX.Element {
  return <Screen title="Runs">Not built yet.</Screen>;
}
