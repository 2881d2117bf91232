// Shows the page that the URL names, for as long as the user is signed in.
import { connection } from "../api/http";
import { type Identity, getSession } from "../api/sessions";
import { comparePage } from "../compare/page";
import { fill, h, isTyping } from "../dom";
import { showSession, watchSession } from "../live";
import { overviewPage } from "../overview/page";
import { Route, href } from "../route";
import { acceptDrops } from "../sessions/import";
import { sessionsPage } from "../sessions/page";
import { sqlPage } from "../sql/page";
import { stacksPage } from "../stacks/page";
import { timelinePage } from "../timeline/page";
import { Latest } from "../timing";
import { beginVisit, saveVisits } from "../visit";
import { empty, load } from "../widgets/states";
import { Banner } from "./banner";
import { withSession } from "./default_session";
import { restorePlace } from "./going_back";
import { Header } from "./header";
import { showHelp } from "./help";
import type { Context, Page } from "./page";
import { hasLinkCode } from "./sign_in";
import { followOtherTabs, signOut, startAfresh, wipeOthersView } from "./sign_out";

const PAGES = new Map<string, Page>([
  ["sessions", sessionsPage],
  ["overview", withSession(overviewPage)],
  ["timeline", withSession(timelinePage)],
  ["compare", comparePage],
  ["sql", sqlPage],
  ["stacks", withSession(stacksPage)],
]);

const missingPage: Page = async () =>
  empty("There is no such page", h("a", { href: href("sessions") }, "List the sessions"));

function contextOf(route: Route, identity: Identity): Context {
  return {
    route,
    identity,
    session: async () => {
      const session = await getSession(route.get("session"), route.signal);
      // A name or `last` may mean another session to whoever gets the link.
      route.set({ session: session.id });
      showSession(session);
      return session;
    },
  };
}

function onKey(event: KeyboardEvent, main: HTMLElement, header: Header): void {
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.key === "?") showHelp();
  else if (event.key === "/") main.querySelector<HTMLElement>("input[type=search]")?.focus();
  else if (/^[1-6]$/.test(event.key)) header.follow(Number(event.key) - 1);
  else return;
  event.preventDefault();
}

export function showShell(root: HTMLElement, identity: Identity): void {
  const signedIn = new AbortController();
  const { signal } = signedIn;
  const visits = new Latest(signal);
  const main = h("main", { tabindex: -1 });
  const header = new Header(identity, () => signOut(signedIn));
  const banner = new Banner(signal);
  let rememberPlace = () => {};
  const show = () => {
    if (hasLinkCode()) return startAfresh(signedIn);
    rememberPlace();
    wipeOthersView(identity.user);
    beginVisit();
    const route = new Route(visits.next());
    const page = PAGES.get(route.page) ?? missingPage;
    header.show(route);
    banner.show(route);
    watchSession(route);
    main.dataset.page = route.page;
    main.focus();
    void load(main, "Loading", route.signal, () => page(contextOf(route, identity)));
    rememberPlace = restorePlace(main, route.signal);
  };
  const onPageHide = () => {
    rememberPlace();
    saveVisits();
  };

  fill(root, header.element, banner.element, main, acceptDrops(identity, signal));
  connection.addEventListener("unauthenticated", () => startAfresh(signedIn), { signal });
  addEventListener("hashchange", show, { signal });
  addEventListener("beforepush", () => rememberPlace(), { signal });
  addEventListener("pagehide", onPageHide, { signal });
  addEventListener("keydown", (event) => onKey(event, main, header), { signal });
  followOtherTabs(identity.user, signedIn);
  show();
}
