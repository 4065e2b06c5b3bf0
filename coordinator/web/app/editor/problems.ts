// What keeps a draft from being submitted. Those found here keep it from being sent at all.
import { credentialKeys, fileKeys } from "./local_inputs";
import { lookalikeProblem } from "./lookalikes";
import { KeySchema } from "./schema";
import { lineWithKey, MASK, secretsIn } from "./secrets";
import { isSet, ParsedSpec } from "./spec_reading";

export interface Problem {
  /** "missing" is a field that is still to be filled in, and "local" needs the command line. */
  kind: "invalid" | "missing" | "local";
  cause: string;
  /** The path of the key that it belongs to. */
  key?: string;
  line?: number;
}

const USE_A_VARIABLE =
  "Start serve with --allow-key VAR=HOST, and name the variable: api_key_env: VAR, or ${VAR} in a header or a URL. If it is no key, use the command line.";
const HOLDS_A_KEY = `This looks like an API key, and the app takes none. ${USE_A_VARIABLE}`;
const IS_MASKED = `${MASK} stands for a value that was masked. Write it again, or \${VAR} if it is a key.`;
const NEEDS_A_SCHEDULE_FILE = "A schedule with such credentials must be given to serve as a file.";

function secretProblem(text: string, spec: ParsedSpec): Problem | undefined {
  const secrets = secretsIn(spec);
  const literal = secrets.find(({ isMasked }) => !isMasked);
  const line = lineWithKey(text);
  if (literal) return { kind: "invalid", key: literal.path, cause: HOLDS_A_KEY };
  if (line) return { kind: "invalid", line, cause: HOLDS_A_KEY };
  return secrets[0] && { kind: "invalid", key: secrets[0].path, cause: IS_MASKED };
}

/** Text that cannot be read here cannot be searched for keys, so it is not sent. */
function syntaxProblem({ document, values }: ParsedSpec): Problem | undefined {
  if (values) return undefined;
  const [error] = document.errors;
  if (!error)
    return {
      kind: "invalid",
      cause: "A spec is a mapping of keys, and each *alias needs its &anchor.",
    };
  const reason =
    error.code === "MULTIPLE_DOCS"
      ? "a second document"
      : error.message.replace(/ at line \d+.*/s, "");
  return { kind: "invalid", line: error.linePos?.[0].line, cause: `Not valid YAML: ${reason}` };
}

function localProblem(spec: ParsedSpec, [file]: string[]): Problem | undefined {
  const isSchedule = isSet(spec, "schedule");
  const [credentials] = credentialKeys(spec);
  if (credentials && isSchedule)
    return { kind: "invalid", key: credentials, cause: NEEDS_A_SCHEDULE_FILE };
  const key = file ?? credentials;
  if (!key) return undefined;
  const subject = file ? "a file" : "credentials";
  const command = isSchedule ? "ttfleet schedule add --on" : "ttfleet run --on";
  const cause = `This needs ${subject} from your machine, so it takes ${command}.`;
  return { kind: "local", key, cause };
}

function missingProblem(spec: ParsedSpec): Problem | undefined {
  if (!isSet(spec, "target.url") && !isSet(spec, "targets"))
    return { kind: "missing", key: "target.url", cause: "Give the URL of the server to measure." };
  if (isSet(spec, "schedule") && !isSet(spec, "schedule.at") && !isSet(spec, "name"))
    return { kind: "missing", key: "name", cause: "Give the schedule a name." };
  return undefined;
}

/** `storedFiles` are the keys whose files `serve` has already, for the schedule being edited. */
export function findProblem(
  text: string,
  spec: ParsedSpec,
  schema: KeySchema,
  storedFiles: string[],
): Problem | undefined {
  const files = fileKeys(spec, schema).filter((key) => !storedFiles.includes(key));
  return (
    secretProblem(text, spec) ??
    lookalikeProblem(text, spec) ??
    syntaxProblem(spec) ??
    localProblem(spec, files) ??
    missingProblem(spec)
  );
}

/** Whether it belongs to that key, or to something in its value. */
export function isAbout({ key }: Problem, path: string): boolean {
  return key === path || [".", "["].some((opening) => key?.startsWith(path + opening));
}
