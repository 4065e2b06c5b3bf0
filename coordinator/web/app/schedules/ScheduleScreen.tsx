import { Screen } from "../shell/Screen";

export function ScheduleScreen({ name }: { name: string }): JSX.Element {
  return <Screen title={name}>Not built yet.</Screen>;
}
