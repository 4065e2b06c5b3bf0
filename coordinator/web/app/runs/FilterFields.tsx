// The fields above the list of runs.
import { ChangeEvent, KeyboardEvent, useId, useState } from "react";

import { RunList } from "../api/runs";
import { useResource } from "../api/use_resource";
import { Field } from "../controls/Field";
import { Select } from "../controls/Select";
import { useTypedText } from "../controls/use_typed_text";
import { addLabelFilter, changeFilters } from "./filters";
import { TimeFields } from "./TimeFields";

interface Props {
  query: URLSearchParams;
}

const STATUSES = [
  ["", "Any status"],
  ["ok", "Ok"],
  ["missed,down,no_data,incomplete,failed", "Anything wrong"],
  ["missed", "SLO missed"],
  ["down", "Down"],
  ["no_data", "No data"],
  ["incomplete", "Incomplete"],
  ["failed", "Failed"],
  ["waiting,running", "Still going"],
] as const;

const NAMES_EVERY_MS = 30_000;

function SearchField({ query }: Props): JSX.Element {
  const value = query.get("search") ?? "";
  const [text, setText] = useTypedText(value, (search) =>
    changeFilters({ search }, { replaces: value !== "" }),
  );
  return (
    <Field label="Search">
      <input
        type="search"
        placeholder="name, label, URL or #number"
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
    </Field>
  );
}

/** It leads to the runs that frequent probes have pushed far down the list. */
function NameField({ query }: Props): JSX.Element {
  const { data } = useResource<RunList>("runs?limit=0", { everyMs: NAMES_EVERY_MS });
  const names = [...(data?.names ?? [])].sort();
  return (
    <Select
      label="Name"
      options={[["", "Any name"], ...names.map((name) => [name, name] as const)]}
      value={query.get("name") ?? ""}
      onChange={(name) => changeFilters({ name })}
    />
  );
}

/** Enter adds what was typed. A suggestion is added as soon as it is chosen. */
function LabelField({ query, suggestions }: Props & { suggestions: string[] }): JSX.Element {
  const [text, setText] = useState("");
  const listId = useId();
  const add = (label: string): void => {
    if (label) addLabelFilter(query, label);
    setText("");
  };
  const change = ({ target, nativeEvent }: ChangeEvent<HTMLInputElement>): void => {
    const { inputType = "insertReplacementText" } = nativeEvent as Partial<InputEvent>;
    if (inputType === "insertReplacementText") add(target.value);
    else setText(target.value);
  };
  const addOnEnter = ({ key }: KeyboardEvent): void => {
    if (key === "Enter") add(text.trim());
  };
  return (
    <>
      <Field label="Label">
        <input
          list={listId}
          placeholder="gpu=h100 ↵"
          value={text}
          onChange={change}
          onKeyDown={addOnEnter}
        />
      </Field>
      <Suggestions id={listId} values={suggestions} />
    </>
  );
}

function Suggestions({ id, values }: { id: string; values: string[] }): JSX.Element {
  return (
    <datalist id={id}>
      {values.map((value) => (
        <option key={value} value={value} />
      ))}
    </datalist>
  );
}

/** `labels` are offered in the field for labels. */
export function FilterFields({ query, labels }: Props & { labels: string[] }): JSX.Element {
  return (
    <div className="toolbar" role="search">
      <SearchField query={query} />
      <NameField query={query} />
      <Select
        label="Status"
        options={STATUSES}
        value={query.getAll("status").join(",")}
        onChange={(status) => changeFilters({ status })}
      />
      <LabelField query={query} suggestions={labels} />
      <TimeFields query={query} />
    </div>
  );
}
