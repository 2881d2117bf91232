import { call, upload } from "./http";

export interface Session {
  id: string;
  name: string;
  owner: string;
  job: string;
  /** `removed` is the page's own word, for a session that the collector no longer has. */
  state: "running" | "finished" | "failed" | "cancelled" | "interrupted" | "removed";
  command: string;
  started_at_ns: string | number;
  duration_ns?: number;
  exit_code?: number;
  tags: Record<string, string>;
  hosts: string[];
  kernels: number;
  format: string;
  is_private: boolean;
  stored_bytes: number;
  /** Why the collector is not taking its records now. */
  trouble: string;
}

export interface Identity {
  user: string;
  role: string;
  version: string;
  local: boolean;
  may_import: boolean;
}

export async function listSessions(signal: AbortSignal): Promise<Session[]> {
  return (await call<{ sessions: Session[] }>("ListSessions", {}, signal)).sessions;
}

export function getSession(session: string, signal: AbortSignal): Promise<Session> {
  return call("GetSession", { session }, signal);
}

export function importFiles(
  files: readonly File[],
  isPrivate: boolean,
  signal: AbortSignal,
  progress: (share: number) => void,
): Promise<{ sessions: string[]; messages: string; remarks: string[] }> {
  const list = JSON.stringify({
    files: files.map(({ name, size }) => ({ name, bytes: size })),
    is_private: isPrivate,
  });
  return upload("Import", new Blob([list, "\n", ...files]), signal, progress);
}

export function titleOf(session: Session): string {
  return session.name || session.command || session.id;
}
