import { Refusal } from "./server";

/** As a sentence. The API's words begin in lower case, and have commands between backticks. */
export function RefusalText({ refusal }: { refusal: Refusal }): JSX.Element {
  const sentence = refusal.text.replace(/^this /, "This ");
  const parts = sentence.split("`");
  return (
    <>{parts.map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}.</>
  );
}
