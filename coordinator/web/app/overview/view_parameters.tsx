// The parameters of the overview's address, each of which says how much of a list is shown.
import { figure } from "../../text/numbers";
import { changeQuery, useLocation } from "../navigation/location";

type ListName = "problems" | "schedules";

/** Empty if the address does not have it. */
export function useParameter(name: ListName): string {
  return useLocation().query.get(name) ?? "";
}

export function UnknownValue(props: { name: ListName; known: string[] }): JSX.Element | null {
  const { name, known } = props;
  const value = useParameter(name);
  if (!value || known.includes(value)) return null;
  return (
    <p className="error-text" role="alert">
      The address has {name}={value}, which is ignored. Expected {known.join(" or ")}.
    </p>
  );
}

export function MoreButton({ name, total }: { name: ListName; total: number }): JSX.Element {
  const showsAll = useParameter(name) === "all";
  return (
    <button
      className="button small overview-more"
      onClick={() => changeQuery({ [name]: showsAll ? null : "all" })}
    >
      {showsAll ? `Show fewer ${name}` : `Show all ${figure(total)} ${name}`}
    </button>
  );
}
