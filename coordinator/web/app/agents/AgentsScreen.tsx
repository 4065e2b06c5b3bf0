import { Screen } from "../shell/Screen";

export function AgentsScreen(): JSX.Element {
  return <Screen title="Agents">Not built yet.</Screen>;
}
