import { Screen } from "../shell/Screen";

export function SchedulesScreen(): JSX.Element {
  return <Screen title="Schedules">Not built yet.</Screen>;
}
