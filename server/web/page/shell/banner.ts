// The line under the header that says when the page can't be trusted to be up to date.
import { call, checkConnection } from "../api/http";
import { type Child, fill, h } from "../dom";
import { firstFailure, latestSession, news, repeat } from "../live";
import { type Route, href } from "../route";
import { messageOf, withCode } from "../widgets/states";

const CHECK_MS = 2000;
// The local collector exits when no page has called for a while, and a hidden tab checks nothing.
const HEARTBEAT_MS = 30_000;

export class Banner {
  readonly element = h("div", { class: "banner", role: "alert", hidden: true });
  private route: Route | undefined;

  constructor(signal: AbortSignal) {
    for (const type of ["session", "failures"])
      news.addEventListener(type, () => this.show(this.route), { signal });
    void repeat(signal, CHECK_MS, checkConnection);
    const heartbeat = setInterval(() => call("WhoAmI", {}).catch(() => {}), HEARTBEAT_MS);
    signal.addEventListener("abort", () => clearInterval(heartbeat));
  }

  show(route: Route | undefined): void {
    this.route = route;
    const line = h("p", {}, this.message());
    // A screen reader would say it again.
    if (line.textContent === this.element.textContent) return;
    this.element.hidden = !line.textContent;
    fill(this.element, line);
  }

  private message(): Child {
    const [session, failure] = [latestSession(), firstFailure()];
    if (session?.state === "removed" && session.id === this.route?.get("session")) {
      return [
        "This session has been removed. ",
        h("a", { href: href("sessions") }, "List the sessions"),
      ];
    }
    if (failure === undefined) return null;
    return ["This page may be out of date, and keeps trying. ", withCode(messageOf(failure))];
  }
}
