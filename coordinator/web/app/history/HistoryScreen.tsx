import { Screen } from "../shell/Screen";

export function HistoryScreen(): JSX.Element {
  return <Screen title="History">Not built yet.</Screen>;
}
