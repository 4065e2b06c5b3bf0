// The commands that the app offers to copy, for a POSIX shell.
import { serveUrl } from "../api/client";
import { isLocalAddress } from "./server";

const AGENT_NAME = "my-agent";
const REGION = "my-region";

function quoted(word: string): string {
  return /^[\p{L}\p{N}_.:/=@-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function inviteFileName(name: string): string {
  return `${name}.invite`;
}

export const commands = {
  makeFleet: "ttfleet fleet init --fleet fleet",
  simulate: "ttfleet sim",

  /** It asks, so that the token stays out of the shell's history. */
  setToken: "printf 'Token: '; read -rs TTFLEET_TOKEN; echo; export TTFLEET_TOKEN",

  joinWithoutInvite: (address: string): string =>
    `ttfleet-agent --coordinator ${quoted(address)} --region ${REGION}` +
    (isLocalAddress(address) ? "" : " --insecure"),

  invite: (address: string, folder: string): string =>
    `(umask 077; ttfleet fleet invite ${AGENT_NAME} --region ${REGION} \\\n` +
    `  --coordinator ${quoted(address)} --fleet ${quoted(folder)} > ${inviteFileName(AGENT_NAME)})`,

  joinWithInvite: (name = AGENT_NAME): string => {
    const file = quoted(inviteFileName(name));
    return `chmod 600 ${file}\nttfleet-agent ${file}`;
  },

  run: (target: string): string =>
    `ttfleet run --on ${quoted(serveUrl())} --url ${quoted(target)} \\\n` +
    "  --name first --per region --concurrency 1 --requests 10 --output-tokens 16",

  schedule: (target: string): string =>
    `ttfleet schedule add --on ${quoted(serveUrl())} --url ${quoted(target)} \\\n` +
    "  --name probe --every 15m --per region --concurrency 1 --requests 3 --output-tokens 16",
};
