// The keys of a spec, as GET /spec.schema.json describes them.
import { capitalized } from "../../text/words";

export interface KeySchema {
  description: string;
  "x-type": string;
  default?: string | number | boolean;
  enum?: (string | number | null)[];
  properties?: Record<string, KeySchema>;
}

/** `path` is such as "load.rate". */
export function schemaAt(root: KeySchema, path: string): KeySchema | undefined {
  let schema: KeySchema | undefined = root;
  for (const name of path.split(".")) schema = schema?.properties?.[name];
  return schema;
}

/** The path of every key that is not just a section of further keys. */
export function settablePaths(section: KeySchema, prefix = ""): string[] {
  return Object.entries(section.properties ?? {}).flatMap(([name, schema]) =>
    schema["x-type"] === "mapping" ? settablePaths(schema, `${prefix}${name}.`) : [prefix + name],
  );
}

/** Undefined if any text may be typed. */
export function choicesOf(schema: KeySchema): string[] | undefined {
  if (schema["x-type"] === "boolean") return ["true", "false"];
  return schema.enum?.filter((choice): choice is string => typeof choice === "string");
}

/** Whether a value that opens with a bracket is a mapping or a list, and not a text. */
export function takesCollections(schema: KeySchema): boolean {
  return !["text", "name", "url"].includes(schema["x-type"]);
}

/** The help is also that of --help. A field shows its default itself, and has no flags. */
export function helpOf({ description }: KeySchema): string {
  const help = description.replace(/ \(default [^)]*\)$/, "").replace(/--(?=[a-z])/g, "");
  return capitalized(help);
}
