import type { Identity } from "../api/sessions";
import type { Child } from "../dom";
import { code } from "./states";

/** How to get a session, or one more, in a way that the user's role allows. */
export function howToAddSession(identity: Identity): Child {
  if (!identity.may_import)
    return `Sessions appear here when others add them. Your role, '${identity.role}', can only read them.`;
  return [
    "Record one with ",
    code("kernwire run -- ./your-app"),
    ", or drop a PyTorch, Nsight Systems or nvprof file on this page.",
  ];
}
