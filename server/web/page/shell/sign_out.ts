// Ends a tab's sign-in when its user signs out, in this tab or in any other.
import { call, useToken } from "../api/http";
import { href } from "../route";
import { forgetUser, isSignOut, keepTabPrivate, keepTabVisits, stored } from "../stored";

/** Only a new document is sure to have no answer, dialog or upload of the old one. */
export function startAfresh(signedIn: AbortController): void {
  signedIn.abort();
  document.body.replaceChildren();
  document.title = "Kernwire";
  location.reload();
}

/**
 * An address holds a view, with its SQL, and a page can't delete the tab's history. So each entry
 * is marked with its user, and is wiped when it comes up for anyone else.
 */
export function wipeOthersView(user: string | null): void {
  const owner = history.state?.user ?? user;
  if (owner === user) return history.replaceState(user && { ...history.state, user }, "");
  history.replaceState(user && { user }, "", href("sessions"));
  keepTabVisits(null);
}

function leave(signedIn: AbortController): void {
  // The page token is spent even as the document goes.
  call("SignOut", {}).catch(() => {});
  useToken(null);
  keepTabPrivate(null);
  wipeOthersView(null);
  startAfresh(signedIn);
}

export function signOut(signedIn: AbortController): void {
  forgetUser();
  leave(signedIn);
}

export function followOtherTabs(user: string, signedIn: AbortController): void {
  const { signal } = signedIn;
  const check = (event: Event) => {
    // The user may have signed in again since, but what they signed out of is over.
    const hasLeft = event instanceof StorageEvent && isSignOut(event);
    if (hasLeft || stored("user") !== user) leave(signedIn);
  };
  addEventListener("storage", check, { signal });
  // A tab hears nothing while the browser keeps it for the Back button.
  addEventListener("pageshow", check, { signal });
}
