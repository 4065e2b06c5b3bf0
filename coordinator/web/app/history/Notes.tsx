import { FormEvent, useState } from "react";

import { Note } from "../../history/history";
import { utcTime } from "../../text/times";
import { useCanChange } from "../api/access";
import { call } from "../api/client";
import { refreshAll } from "../api/use_resource";
import { askToConfirm } from "../controls/confirmation";
import { Dialog } from "../controls/Dialog";
import { Field } from "../controls/Field";
import { announce, failureText } from "../controls/notices";

interface Adding {
  isBusy: boolean;
  failure?: string;
  submit: (event: FormEvent<HTMLFormElement>) => void;
}

function useAdding(onDone: () => void): Adding {
  const [isBusy, setIsBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  const submit = async (event: FormEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    if (isBusy) return;
    const fields = new FormData(event.currentTarget);
    const body = { text: fields.get("text"), at: fields.get("at") || undefined };
    setIsBusy(true);
    try {
      const note = await call<Note>("POST", "notes", { body });
      announce(`Added a note at ${utcTime(note.at)} UTC.`);
      onDone();
    } catch (cause) {
      setFailure(failureText("add the note", cause));
    }
    setIsBusy(false);
    refreshAll();
  };
  return { isBusy, failure, submit };
}

function AddNoteDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const { isBusy, failure, submit } = useAdding(onClose);
  return (
    <Dialog title="Add a note" onClose={onClose}>
      <form className="history-form" onSubmit={submit}>
        <Field label="What happened" hint="It shows in the history of every name.">
          <input name="text" required placeholder="deployed build 1.4" autoComplete="off" />
        </Field>
        <Field label="When (UTC)" hint="Such as 2026-03-01 21:00, or 2h for two hours ago.">
          <input name="at" placeholder="now" autoComplete="off" />
        </Field>
        {failure && (
          <p className="error-text" role="alert">
            {failure}
          </p>
        )}
        <div className="actions">
          <button className="button primary" aria-disabled={isBusy}>
            Add
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function AddNoteButton(): JSX.Element | null {
  const [isOpen, setIsOpen] = useState(false);
  if (!useCanChange()) return null;
  return (
    <>
      <button className="button small" onClick={() => setIsOpen(true)}>
        Add a note
      </button>
      {isOpen && <AddNoteDialog onClose={() => setIsOpen(false)} />}
    </>
  );
}

function RemoveButton({ note: { id, at, text } }: { note: Note }): JSX.Element | null {
  const ask = (): void =>
    askToConfirm({
      title: "Remove this note?",
      detail: `“${text}”, at ${utcTime(at)} UTC, goes from the history of every name.`,
      purpose: "remove the note",
      action: async () => {
        await call("DELETE", `notes/${id}`);
        return "The note is removed.";
      },
    });
  if (!useCanChange()) return null;
  return (
    <button className="button quiet small" aria-label={`Remove the note: ${text}`} onClick={ask}>
      Remove
    </button>
  );
}

/** Their numbers are those on the chart. */
export function NoteList({ notes }: { notes: Note[] }): JSX.Element | null {
  if (notes.length === 0) return null;
  return (
    <ol className="history-notes" aria-label="Notes">
      {notes.map((note, index) => (
        <li key={note.id}>
          <span className="tag">{index + 1}</span>
          <span>
            <span className="faint">{utcTime(note.at)} UTC</span> {note.text}
          </span>
          <RemoveButton note={note} />
        </li>
      ))}
    </ol>
  );
}
