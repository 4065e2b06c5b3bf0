import { Resource, useResource } from "../api/use_resource";
import { KeySchema } from "./schema";
import { Offer, Preset } from "./use_editor";

const AGENTS_POLLING = { everyMs: 3000 };

/** It has data once all of its parts have. */
export function useOffer(): Resource<Offer> {
  const schema = useResource<KeySchema>("spec.schema.json");
  const presets = useResource<{ presets: Preset[] }>("presets");
  const server = useResource<Pick<Offer, "keys">>("server");
  const fleet = useResource<{ agents: { region: string }[] }>("agents", AGENTS_POLLING);
  if (!schema.data || !presets.data || !server.data || !fleet.data)
    return { error: schema.error ?? presets.error ?? server.error ?? fleet.error };
  const regions = [...new Set(fleet.data.agents.map(({ region }) => region))];
  return {
    data: { schema: schema.data, presets: presets.data.presets, keys: server.data.keys, regions },
  };
}
