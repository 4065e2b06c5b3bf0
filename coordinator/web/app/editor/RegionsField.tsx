import { addresses } from "../navigation/addresses";
import { isEditable, listNode } from "./spec_editing";
import { valueAt } from "./spec_reading";
import { errorAt, SpecField } from "./SpecField";
import { useEditor } from "./use_editor";

function RegionBox({ region, chosen }: { region: string; chosen: string[] }): JSX.Element {
  const { draft, offer } = useEditor();
  const isChosen = chosen.includes(region);
  const toggle = (): void => {
    const regions = isChosen ? chosen.filter((each) => each !== region) : [...chosen, region];
    draft.setKey("regions", regions.length > 0 ? listNode(regions, { isInline: true }) : null);
  };
  return (
    <label>
      <input type="checkbox" checked={isChosen} onChange={toggle} /> {region}
      {!offer.regions.includes(region) && <span className="faint"> (no agent)</span>}
    </label>
  );
}

function RegionBoxes({ chosen }: { chosen: string[] }): JSX.Element {
  const editor = useEditor();
  const regions = [...new Set([...editor.offer.regions, ...chosen])].sort();
  const error = errorAt(editor, "regions");
  return (
    <div className="field whole-row" role="group" aria-label="Regions">
      <div className="boxes">
        {regions.map((region) => (
          <RegionBox key={region} region={region} chosen={chosen} />
        ))}
        {regions.length === 0 && <a href={addresses.agents()}>No agent is connected</a>}
      </div>
      <p className={error ? "error-text" : "faint"}>
        {error ?? "With none chosen, all that are connected"}
      </p>
    </div>
  );
}

/** A box for each region that has an agent or is named. Weights are typed instead. */
export function RegionsField(): JSX.Element {
  const { spec, typing } = useEditor().draft;
  const value = valueAt(spec, "regions") ?? [];
  if (!Array.isArray(value) || !isEditable(spec, "regions") || typing?.path === "regions")
    return <SpecField path="regions" label="Regions" />;
  return <RegionBoxes chosen={value.filter((each): each is string => typeof each === "string")} />;
}
