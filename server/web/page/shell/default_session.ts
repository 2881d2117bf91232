import { ApiError } from "../api/http";
import { getSession, listSessions } from "../api/sessions";
import { howToAddSession } from "../widgets/invitation";
import { empty } from "../widgets/states";
import type { Page } from "./page";

/** The user's last session. One who has none, such as a reader, gets the newest of anyone's. */
async function defaultSession(signal: AbortSignal): Promise<string | undefined> {
  try {
    return (await getSession("last", signal)).id;
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "not_found")) throw error;
    return (await listSessions(signal))[0]?.id;
  }
}

/** For a page that is about one session. Chooses it, if the URL names none. */
export function withSession(page: Page): Page {
  return async (context) => {
    const { route, identity } = context;
    const session = route.get("session") || (await defaultSession(route.signal));
    if (!session) return empty("No sessions yet", howToAddSession(identity));
    route.set({ session });
    return page(context);
  };
}
