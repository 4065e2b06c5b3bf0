import { Screen } from "../shell/Screen";

export function RunScreen({ reference }: { reference: string }): JSX.Element {
  return <Screen title={reference}>Not built yet.</Screen>;
}
