// The small signs along the top of a cell. Each name is a class in HeatMap.css.
import { HistoryCell } from "./history";

interface Sign {
  name: string;
  meaning: string;
  applies: (cell: HistoryCell) => boolean;
}

export const SIGNS: Sign[] = [
  { name: "missed-slo", meaning: "a run missed its SLO", applies: ({ runs }) => runs.missed > 0 },
  { name: "was-down", meaning: "a run was down", applies: ({ runs }) => runs.down > 0 },
  { name: "had-no-data", meaning: "a run had no data", applies: ({ runs }) => runs.no_data > 0 },
  { name: "was-skipped", meaning: "a slot was skipped", applies: ({ skipped }) => skipped > 0 },
  { name: "noted", meaning: "a note", applies: ({ notes }) => notes.length > 0 },
];
