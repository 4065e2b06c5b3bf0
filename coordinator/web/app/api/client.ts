// Calls to the public API, which lies at api/v1 under the page.

/** Parameters by name. An empty or missing one is left out, and a list repeats its name. */
export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

export class ApiError extends Error {
  /** `status` is that of HTTP, or 0 if `serve` did not answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export interface CallOptions {
  /** Sent as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  /** The answer is a Blob, and not JSON. */
  isFile?: boolean;
  timeoutMs?: number;
  signal?: AbortSignal;
}

const USUAL_TIMEOUT_MS = 10_000;
export const UNAUTHORIZED = 401;
export const NOT_FOUND = 404;

/** "runs?limit=5", from "runs" and {limit: 5}. */
export function withQuery(path: string, query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? ""].flat()) {
      if (each !== "") parameters.append(name, String(each));
    }
  }
  const text = parameters.toString();
  return text ? `${path}?${text}` : path;
}

/** Where this page came from, with a proxy's path if there is one, and no slash at the end. */
export function serveUrl(): string {
  return location.origin + location.pathname.replace(/\/$/, "");
}

/** For a link, such as a download. The session's cookie goes with it. */
export function apiAddress(path: string): string {
  return `${serveUrl()}/api/v1/${path}`;
}

/** A proxy in front of `serve` may answer with something other than JSON. */
async function errorOf(response: Response): Promise<ApiError> {
  const answer = (await response.json().catch(() => null)) as { error?: string } | null;
  return new ApiError(answer?.error ?? `a proxy gave HTTP ${response.status}`, response.status);
}

function requestOf(method: string, body: unknown, headers: CallOptions["headers"]): RequestInit {
  if (body === undefined) return { method, headers };
  return {
    method,
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
}

async function send<Answer>(path: string, isFile: boolean, request: RequestInit): Promise<Answer> {
  const response = await fetch(apiAddress(path), request);
  if (!response.ok) throw await errorOf(response);
  return (await (isFile ? response.blob() : response.json())) as Answer;
}

/** It always ends, and rejects only with an ApiError. Encode any name that `path` holds. */
export async function call<Answer>(
  method: "GET" | "POST" | "DELETE",
  path: string,
  { body, headers, isFile = false, timeoutMs = USUAL_TIMEOUT_MS, signal }: CallOptions = {},
): Promise<Answer> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  try {
    return await send<Answer>(path, isFile, {
      ...requestOf(method, body, headers),
      signal: controller.signal,
    });
  } catch (cause) {
    if (cause instanceof ApiError) throw cause;
    const isLate = controller.signal.aborted;
    throw new ApiError(
      isLate ? `serve did not answer in ${timeoutMs / 1000} s` : "serve cannot be reached",
      0,
    );
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

export function messageOf(cause: unknown): string {
  return cause instanceof Error ? cause.message : String(cause);
}
