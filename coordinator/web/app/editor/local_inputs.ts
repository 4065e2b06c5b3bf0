// The keys of a spec that need something from its author's machine, which a browser cannot send.
import { KeySchema } from "./schema";
import { isMapping, ParsedSpec, targetPaths, Value, valueAt } from "./spec_reading";

const CREDENTIAL_KEYS = ["api_key_file", "api_key_command", "aws"];

function filesWithin(value: Value, schema: KeySchema | undefined, path: string): string[] {
  if (!isMapping(value)) return value !== null && schema?.["x-type"] === "file" ? [path] : [];
  return Object.entries(value).flatMap(([name, member]) =>
    filesWithin(member, schema?.properties?.[name], path ? `${path}.${name}` : name),
  );
}

/** The paths of the keys that name a file. */
export function fileKeys(spec: ParsedSpec, schema: KeySchema): string[] {
  const inTargets = targetPaths(spec).flatMap((path) =>
    filesWithin(valueAt(spec, path), schema.properties?.target, path),
  );
  return [...new Set([...filesWithin(spec.values ?? null, schema, ""), ...inTargets])];
}

/** The paths of the keys that take credentials from a file, a command or AWS's settings. */
export function credentialKeys(spec: ParsedSpec): string[] {
  return targetPaths(spec)
    .flatMap((path) => CREDENTIAL_KEYS.map((name) => `${path}.${name}`))
    .filter((path) => valueAt(spec, path) !== null);
}
