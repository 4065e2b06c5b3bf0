import { Screen } from "../shell/Screen";

export function EditScheduleScreen({ name }: { name: string }): JSX.Element {
  return <Screen title={name}>Not built yet.</Screen>;
}
