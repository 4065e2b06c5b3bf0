/** The commands that connect an agent and start a first run, with this server's addresses. */
export function GettingStarted(): JSX.Element {
  return <section>Not built yet.</section>;
}
