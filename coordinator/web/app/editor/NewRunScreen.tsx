import { Screen } from "../shell/Screen";

export function NewRunScreen(): JSX.Element {
  return <Screen title="New run">Not built yet.</Screen>;
}
