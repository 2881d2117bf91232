import type { Identity, Session } from "../api/sessions";
import type { Child } from "../dom";
import type { Route } from "../route";

export interface Context {
  route: Route;
  identity: Identity;
  /** The session that the URL names, or else the user's last. The header then shows it. */
  session: () => Promise<Session>;
  /** Tells the header what has become of the session. */
  showSession: (session: Session) => void;
}

export type Page = (context: Context) => Promise<Child>;
