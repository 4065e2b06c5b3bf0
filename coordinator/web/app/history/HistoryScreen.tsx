import { useEffect } from "react";

import { useCanChange } from "../api/access";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { changeQuery, useLocation } from "../navigation/location";
import { Screen } from "../shell/Screen";
import "./History.css";
import { NamedHistory } from "./NamedHistory";
import { useNames } from "./names";

function NoHistory(): JSX.Element {
  const action = useCanChange() && (
    <a className="button primary" href={addresses.newSchedule()}>
      New schedule
    </a>
  );
  return (
    <section>
      <EmptyState title="No history yet" action={action}>
        History pools the runs of one name, to show how a target changes by the hour and by the
        week. A schedule fills it fastest. Sweeps are left out.
      </EmptyState>
    </section>
  );
}

/** Puts the name in the address, so that a link to it does not change with the next run. */
function FirstName(): JSX.Element {
  const names = useNames({ limit: 1 });
  const name = names.data?.names[0]?.name;
  useEffect(() => {
    if (name) changeQuery({ name }, { replaces: true });
  }, [name]);
  return (
    <Loaded resource={names} subject="the history" isCards>
      {() => !name && <NoHistory />}
    </Loaded>
  );
}

export function HistoryScreen(): JSX.Element {
  const name = useLocation().query.get("name");
  return <Screen title="History">{name ? <NamedHistory name={name} /> : <FirstName />}</Screen>;
}
