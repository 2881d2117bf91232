import type { Identity, Session } from "../api/sessions";
import type { Child } from "../dom";
import type { Route } from "../route";

export interface Context {
  route: Route;
  identity: Identity;
  /** The session that the URL names. The header then shows it. */
  session: () => Promise<Session>;
}

export type Page = (context: Context) => Promise<Child>;
