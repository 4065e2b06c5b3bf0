import { useState } from "react";

import { Dialog } from "../controls/Dialog";
import { EmptyState } from "../controls/EmptyState";
import { Field } from "../controls/Field";
import { Loaded } from "../controls/Loaded";
import { RelativeTime } from "../controls/Moment";
import { addressWith } from "../navigation/location";
import { HistoryNames, useNames } from "./names";

/** Another name starts from its own defaults, since it may have nothing under these choices. */
function addressOf(name: string): string {
  return addressWith({ name, metric: "", percentile: "", from: "", to: "" });
}

function NameList({ found, onChoose }: { found: HistoryNames; onChoose: () => void }): JSX.Element {
  if (found.names.length === 0) return <EmptyState title="No name with a history matches" />;
  return (
    <>
      <ul>
        {found.names.map(({ name, is_scheduled: isScheduled, last_at: lastAt }) => (
          <li key={name}>
            <a href={addressOf(name)} onClick={onChoose}>
              {name}
            </a>
            {isScheduled && <span className="tag">schedule</span>}
            <span className="faint">
              <RelativeTime at={lastAt} />
            </span>
          </li>
        ))}
      </ul>
      {found.has_more && (
        <p className="note">These are the first {found.names.length}. Search for the others.</p>
      )}
    </>
  );
}

function NameDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const [search, setSearch] = useState("");
  const names = useNames({ search });
  return (
    <Dialog title="Choose a name" onClose={onClose}>
      <Field label="Search names">
        <input value={search} onChange={({ target }) => setSearch(target.value)} />
      </Field>
      <div className="history-names">
        <Loaded resource={names} subject="the names">
          {(found) => <NameList found={found} onChoose={onClose} />}
        </Loaded>
      </div>
    </Dialog>
  );
}

/** The server searches the names, since there may be thousands. */
export function NameChoice({ name }: { name: string }): JSX.Element {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <div className="history-name">
      <Field label="Name">
        <button className="button" aria-label={`Name: ${name}`} onClick={() => setIsOpen(true)}>
          {name}
        </button>
      </Field>
      {isOpen && <NameDialog onClose={() => setIsOpen(false)} />}
    </div>
  );
}
