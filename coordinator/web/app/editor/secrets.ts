// Finds API keys in a draft, before it goes anywhere. The rules follow spec/secrets.c.
import { isMapping, ParsedSpec, parseSpec, targetPaths, Value, valueAt } from "./spec_reading";

/** What `serve` shows in place of a secret. */
export const MASK = "***";

const SENSITIVE_NAME = /auth|key|token|secret|cookie|password|sig|credential/i;
const HARMLESS_NAME = /tokens|token_id|^author$/i;
/** No spec has these, but people write them. */
const NAME_OF_A_KEY = /^([\w-]*api[-_]?key|key|([\w-]*[-_])?token|authorization|password|secret)$/i;
const REFERENCE = /^([A-Za-z-]+ )?\$\{\w+\}$|^\{\{/;
const WELL_KNOWN_KEY =
  /\b(sk-[\w-]{16}|AIza[\w-]{16}|(AKIA|ASIA)[A-Z0-9]{16}|(hf|gsk)_[A-Za-z0-9]{16}|eyJ[\w-]{16})|PRIVATE KEY-----/;

export interface Secret {
  path: string;
  /** It is only the mask that stands for one. */
  isMasked: boolean;
}

function isSensitive(name: string): boolean {
  return SENSITIVE_NAME.test(name) && !HARMLESS_NAME.test(name);
}

/** Some keys are valid names of variables, but unlike real names they are long and mixed. */
function isVariableName(name: string): boolean {
  const mayBeKey = name.length >= 20 && /[a-z]/.test(name) && /[0-9A-Z]/.test(name);
  return /^[A-Za-z_]\w*$/.test(name) && !mayBeKey;
}

function isLiteral(text: string): boolean {
  return !["", "true", "false"].includes(text) && !REFERENCE.test(text);
}

function urlHoldsSecret(url: string): boolean {
  const [address = "", ...query] = url.replace(/^\w+:\/\//, "").split(/[?&]/);
  const password = /^(?:[^:@]*:)?(.*[^/])@/.exec(address.split("/models/")[0] ?? "")?.[1] ?? "";
  const isSecret = (parameter: string): boolean => {
    const [, name = "", value = ""] = /^(?:([^=]*)=)?(.*)$/s.exec(parameter) ?? [];
    return name !== "api-version" && isLiteral(value) && (value.length >= 16 || isSensitive(name));
  };
  return url.includes(MASK) || isLiteral(password) || query.some(isSecret);
}

function secretAt(path: string, text: string): Secret[] {
  return [{ path, isMasked: text.includes(MASK) }];
}

function inFields(value: Value, path: string, isUnderSensitiveName = false): Secret[] {
  if (typeof value === "string")
    return isUnderSensitiveName && isLiteral(value) ? secretAt(path, value) : [];
  if (Array.isArray(value))
    return value.flatMap((item, at) => inFields(item, `${path}[${at}]`, isUnderSensitiveName));
  return Object.entries(value ?? {}).flatMap(([name, member]) =>
    inFields(member, `${path}.${name}`, isUnderSensitiveName || isSensitive(name)),
  );
}

function inMember(name: string, value: Value, path: string): Secret[] {
  if (["url", "proxy", "metrics_url"].includes(name)) {
    const urls = [value].flat().filter((url): url is string => typeof url === "string");
    return urls.filter(urlHoldsSecret).flatMap((url) => secretAt(path, url));
  }
  // A body may also be a text that holds JSON.
  if (["headers", "extra_body", "body"].includes(name))
    return inFields(typeof value === "string" ? (parseSpec(value).values ?? null) : value, path);
  if (typeof value !== "string") return [];
  const isKey = name === "api_key_env" ? !isVariableName(value) : NAME_OF_A_KEY.test(name);
  return isKey && value !== "" ? secretAt(path, value) : [];
}

function inMembers(mapping: Value, prefix: string): Secret[] {
  return Object.entries(isMapping(mapping) ? mapping : {}).flatMap(([name, value]) =>
    inMember(name, value, prefix + name),
  );
}

/** What `serve` would take for a secret or has masked, also where it was indented too little. */
export function secretsIn(spec: ParsedSpec): Secret[] {
  return [
    ...targetPaths(spec).flatMap((path) => inMembers(valueAt(spec, path), `${path}.`)),
    ...inMembers(spec.values ?? null, ""),
  ];
}

/** The first line that has a key of a well-known form, even in a comment. */
export function lineWithKey(text: string): number | undefined {
  const index = text.split("\n").findIndex((line) => WELL_KNOWN_KEY.test(line));
  return index < 0 ? undefined : index + 1;
}

function namesASecret(text: string): boolean {
  const members = text.matchAll(/(?<![\w-])([\w-]+)["']?[ \t]*[:=][ \t]*(?=["']?([^\n"',]*))/g);
  return [...members].some(([, name = "", rest = ""]) => {
    const value = rest.replace(/\s+#.*|\s+\}.*/, "").trim();
    if (name === "api_key_env") return value !== "" && !isVariableName(value.replace(/\}+$/, ""));
    return isSensitive(name) && isLiteral(value.replace(/\}+$/, "}")) && value !== MASK;
  });
}

const DOUBTFUL_FORMS = [
  /:\/\/[^\s/:[]+:\d*[^\d\s/,}"'\]*$]/, // a password, even before its "@" is typed
  /[?&](?!api-version=|alt=)[\w-]+=[^\s$*]/, // a value in a URL's query
  /\b(Bearer|Basic) +[^\s$]/,
  /\b(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{24}/, // a long run of letters and digits
];

/** It errs towards yes, and also reads comments and text that is not valid YAML. */
export function mayHoldSecret(text: string, spec: ParsedSpec): boolean {
  return (
    secretsIn(spec).some(({ isMasked }) => !isMasked) ||
    [WELL_KNOWN_KEY, ...DOUBTFUL_FORMS].some((form) => form.test(text)) ||
    namesASecret(text) ||
    (!spec.values && /headers|body/.test(text))
  );
}
