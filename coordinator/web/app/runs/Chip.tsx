interface Props {
  text: string;
  onRemove: () => void;
}

/** Something that was chosen. Pressing it takes it out. */
export function Chip({ text, onRemove }: Props): JSX.Element {
  return (
    <button type="button" className="chip" aria-label={`Remove ${text}`} onClick={onRemove}>
      {text} <span aria-hidden="true">✕</span>
    </button>
  );
}
