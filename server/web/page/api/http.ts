// Calls to the collector. The token goes in a header, since cookies are shared between ports.

const UNREACHABLE =
  "the collector can't be reached. If it has stopped, or an ssh port forward has, run `kernwire ui` again.";
const SILENT_AFTER_MS = 10_000;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Sends `unauthenticated`, and `recovered` when the collector answers again after it did not. */
export const connection = new EventTarget();

/** Aborts the calls that are waiting, when the network has gone silent. */
let silence = new AbortController();
let isCut = false;

/** This tab's own, so that it never acts as another user than it shows. */
let token: string | null = null;

export function useToken(next: string | null): void {
  token = next;
}

/** A proxy may answer in the collector's place, in JSON too. */
function parse(text: string): { error?: { code?: unknown; message?: unknown } } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function readReply<Reply>(method: string, status: number, text: string): Reply {
  const reply = parse(text);
  if (status === 200 && reply) return reply as Reply;
  const { code, message } = reply?.error ?? {};
  if (typeof code !== "string" || typeof message !== "string") {
    // Other statuses may be about this call alone, such as a proxy's timeout for a slow report.
    if (status === 502 || status === 503) isCut = true;
    throw new ApiError(
      "unavailable",
      `the collector can't be reached: something in between answered with HTTP ${status}. Check that the collector runs, and any proxy in front of it.`,
    );
  }
  if (status === 401 && method !== "SignIn") connection.dispatchEvent(new Event("unauthenticated"));
  throw new ApiError(code, message);
}

export async function call<Reply>(
  method: string,
  request: object,
  signal?: AbortSignal,
): Promise<Reply> {
  const headers: Record<string, string> = { "Content-Type": "application/json" };
  if (token && method !== "SignIn") headers.Authorization = `Bearer ${token}`;
  let response: Response;
  let text: string;
  try {
    const body = JSON.stringify(request);
    const keepalive = method === "SignOut";
    response = await fetch(`api/v1/${method}`, {
      method: "POST",
      headers,
      body,
      signal: AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]),
      keepalive,
    });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    isCut = true;
    throw new ApiError("unavailable", UNREACHABLE);
  }
  return readReply(method, response.status, text);
}

/**
 * Throws if the collector does not answer. A report may rightly take minutes, so no other call has
 * a deadline. They are all ended when this quick one gets no answer.
 */
export async function checkConnection(): Promise<void> {
  const deadline = setTimeout(() => {
    silence.abort();
    silence = new AbortController();
  }, SILENT_AFTER_MS);
  try {
    await call("WhoAmI", {});
  } catch (error) {
    isCut = true;
    throw error;
  } finally {
    clearTimeout(deadline);
  }
  if (!isCut) return;
  isCut = false;
  connection.dispatchEvent(new Event("recovered"));
}

/** As `call`, for a large body. `fetch` can't tell how much has been sent. */
export function upload<Reply>(
  method: string,
  body: Blob,
  signal: AbortSignal,
  progress: (share: number) => void,
): Promise<Reply> {
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  const ended = new Promise((resolve) => request.addEventListener("loadend", resolve));
  request.open("POST", `api/v1/${method}`);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.upload.addEventListener("progress", (event) => progress(event.loaded / event.total));
  signal.addEventListener("abort", () => request.abort());
  request.send(body);
  return ended.then(() => {
    if (request.status !== 0) return readReply<Reply>(method, request.status, request.responseText);
    throw new ApiError(
      "unavailable",
      "the upload broke off. A file may have changed, or the collector stopped.",
    );
  });
}
