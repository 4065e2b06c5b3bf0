import { ServerText } from "../controls/ServerText";
import { Refusal } from "./server";

/** As a sentence. The API's words begin in lower case. */
export function RefusalText({ refusal }: { refusal: Refusal }): JSX.Element {
  return <ServerText text={`${refusal.text.replace(/^this /, "This ")}.`} />;
}
