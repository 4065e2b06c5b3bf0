import { useContext } from "react";

import { Report } from "../../report/report";
import { AccessContext } from "../api/access";
import { withQuery } from "../api/client";
import { isLive, Run } from "../api/runs";
import { Dialog } from "../controls/Dialog";
import { DownloadLink } from "../controls/DownloadLink";
import { isCut, TimeWindow, useWindow, windowText } from "./window";

interface Props {
  run: Run;
  report?: Report;
  onClose: () => void;
}

/** Those of coordinator/report/formats.c. */
const FORMATS = [
  { format: "html", ending: ".html", name: "HTML", holds: "this report, as one offline file" },
  { format: "md", ending: ".md", name: "Markdown", holds: "for a ticket or a pull request" },
  { format: "table", ending: ".txt", name: "Text", holds: "as the terminal shows it" },
  { format: "full", ending: "-full.txt", name: "Full text", holds: "with every table" },
  { format: "json", ending: ".json", name: "JSON", holds: "every figure of the summary" },
  { format: "vllm", ending: "-vllm.json", name: "vLLM", holds: "as vllm bench serve saves it" },
  { format: "csv", ending: ".csv", name: "CSV", holds: "a row for each request" },
  { format: "jsonl", ending: ".jsonl", name: "JSON Lines", holds: "a line for each request" },
];

const MOST_NAME_CHARACTERS = 60;

/** Such as "run-12-chat-from-10s-to-30s". Some formats have no other place to say "simulated". */
function fileStem({ id, name }: Run, { from, to }: TimeWindow, isSimulated: boolean): string {
  const parts = [
    isSimulated && "simulated",
    `run-${id}`,
    name.slice(0, MOST_NAME_CHARACTERS),
    from && `from-${from}`,
    to && `to-${to}`,
  ];
  return parts
    .filter(Boolean)
    .join("-")
    .replace(/[^\p{L}\p{N}._]+/gu, "-");
}

/** It closes when a download ends, so that it hides no notice of a failure. */
export function DownloadDialog({ run, report, onClose }: Props): JSX.Element {
  const cut = useWindow();
  const isSimulated = useContext(AccessContext).simulated || report?.is_simulated === true;
  const stem = fileStem(run, cut, isSimulated);
  const pathOf = (format: string): string => withQuery(`runs/${run.id}/report`, { format, ...cut });
  return (
    <Dialog title={`Download run ${run.id}`} onClose={onClose}>
      {isCut(cut) && <p>Each file holds only the window from {windowText(cut)}.</p>}
      {isLive(run) && <p>The run has not ended, so a file holds only what has come so far.</p>}
      <ul className="run-downloads">
        {FORMATS.map(({ format, ending, name, holds }) => (
          <li key={format}>
            <DownloadLink path={pathOf(format)} fileName={stem + ending} onEnd={onClose}>
              {name}
            </DownloadLink>
            <span className="faint">{holds}</span>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
