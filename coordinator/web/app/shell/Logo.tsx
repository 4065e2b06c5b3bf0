/** A wait, and then the tokens of an answer. */
export function Logo(): JSX.Element {
  return (
    <>
      <svg viewBox="0 0 24 24" width="24" height="24" aria-hidden="true">
        <rect width="24" height="24" rx="6" fill="var(--accent)" />
        <path
          d="M4.5 16h6M10.5 16V7M15 16v-4M19.5 16v-4"
          fill="none"
          stroke="var(--on-accent)"
          strokeWidth="2"
          strokeLinecap="round"
        />
      </svg>
      ttfleet
    </>
  );
}
