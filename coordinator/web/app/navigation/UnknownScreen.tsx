import { EmptyState } from "../controls/EmptyState";
import { Screen } from "../shell/Screen";
import { addresses } from "./addresses";

export function UnknownScreen(): JSX.Element {
  return (
    <Screen title="No such page">
      <section>
        <EmptyState title="Nothing has this address">
          The link may have been cut short. <a href={addresses.overview()}>Go to the overview.</a>
        </EmptyState>
      </section>
    </Screen>
  );
}
