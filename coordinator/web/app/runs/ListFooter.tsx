// The bar that stays at the bottom of the list: the picked runs, and the way to other pages.
import { FocusEvent } from "react";

import { Query } from "../api/client";
import { addresses } from "../navigation/addresses";
import { changeQuery, navigate } from "../navigation/location";
import { Chip } from "./Chip";
import { setPicks, togglePick, usePicks } from "./picks";
import { RunPage } from "./use_run_page";

/** Without a page to go to, it is disabled and yet keeps the focus. */
function PageButton({ to, children }: { to: Query | null; children: string }): JSX.Element {
  const turn = (): void => {
    if (!to) return;
    changeQuery({ before: null, after: null, ...to });
    scrollTo(0, 0);
  };
  return (
    <button type="button" className="button" aria-disabled={!to} onClick={turn}>
      {children}
    </button>
  );
}

function Pager({ page, isLater }: { page?: RunPage; isLater: boolean }): JSX.Element {
  const { next_before: before = null, next_after: after = null } = page ?? {};
  return (
    <div className="actions pager" role="group" aria-label="Pages">
      <PageButton to={isLater ? {} : null}>Newest</PageButton>
      <PageButton to={after === null ? null : { after }}>Newer</PageButton>
      <PageButton to={before === null ? null : { before }}>Older</PageButton>
    </div>
  );
}

function Picks({ picks }: { picks: number[] }): JSX.Element {
  return (
    <div className="chips picks" role="group" aria-label="Picked runs">
      {picks.map((id) => (
        <Chip key={id} text={`#${id}`} onRemove={() => togglePick(id)} />
      ))}
      {picks.length === 0 && <span className="faint">Pick two or more, on any pages.</span>}
      {picks.length === 1 && <span className="faint">is the baseline. Pick another.</span>}
      {picks.length > 1 && (
        <button type="button" className="button quiet small" onClick={() => setPicks([])}>
          Clear picks
        </button>
      )}
    </div>
  );
}

/** Scrolls a row that the keyboard has reached out from under the bar. */
export function uncoverFocusedRow({ target, currentTarget }: FocusEvent): void {
  const row = target.closest("tr");
  const bar = currentTarget.querySelector(".list-footer");
  if (!row || !bar || !target.matches(":focus-visible")) return;
  const covered = row.getBoundingClientRect().bottom - bar.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, Math.min(Math.ceil(covered), target.getBoundingClientRect().top));
}

/** The bar must not grow over a row, so a narrow screen shows the picks below it, and not in it. */
export function ListFooter(props: { page?: RunPage; isLater: boolean }): JSX.Element {
  const picks = usePicks();
  const canCompare = picks.length > 1;
  return (
    <>
      <div className="list-footer">
        <button
          type="button"
          className={canCompare ? "button primary" : "button"}
          aria-disabled={!canCompare}
          onClick={() => canCompare && navigate(addresses.comparison(picks))}
        >
          Compare
        </button>
        <Picks picks={picks} />
        <Pager {...props} />
      </div>
      <Picks picks={picks} />
    </>
  );
}
