import { type Identity, titleOf } from "../api/sessions";
import { fill, h } from "../dom";
import { printable } from "../format";
import { latestSession, news } from "../live";
import { type Route, href } from "../route";
import { toggleTheme } from "../theme";
import { badge, iconButton } from "../widgets/controls";
import { showHelp } from "./help";

const TITLES = new Map([
  ["sessions", "Sessions"],
  ["overview", "Overview"],
  ["timeline", "Timeline"],
  ["compare", "Compare"],
  ["sql", "SQL"],
  ["stacks", "Stacks"],
]);

export class Header {
  readonly element: HTMLElement;
  private readonly links = h("nav", { "aria-label": "Pages" });
  private readonly current = h("div", { class: "current" });
  private drawn = "";
  private route: Route | undefined;
  /** Where each page of each session was left. */
  private readonly views = new Map<string, string>();

  constructor(identity: Identity, signOut: () => void) {
    this.element = h(
      "header",
      {},
      h(
        "a",
        { class: "brand", href: href("sessions"), title: `Kernwire ${identity.version}` },
        h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }),
        "Kernwire",
      ),
      this.links,
      this.current,
      iconButton("keys", "Keyboard and mouse", showHelp),
      iconButton("theme", "Light or dark theme", toggleTheme),
      !identity.local && h("span", { class: "muted user" }, printable(identity.user)),
      !identity.local &&
        h(
          "button",
          {
            class: "quiet",
            title: `${identity.user}, with the role ${identity.role}`,
            onclick: signOut,
          },
          "Sign out",
        ),
    );
    news.addEventListener("session", () => this.draw());
  }

  show(route: Route): void {
    if (this.route)
      this.views.set(`${this.route.page} ${this.route.get("session")}`, this.route.href);
    this.route = route;
    this.drawn = "";
    this.draw();
  }

  follow(index: number): void {
    this.links.querySelectorAll("a")[index]?.click();
  }

  private draw(): void {
    const { route } = this;
    if (!route) return;
    const latest = latestSession();
    const shown = latest?.id === route.get("session") ? latest : undefined;
    const name = shown && printable(titleOf(shown));
    const id = route.get("session") || (latest?.state === "removed" ? "" : latest?.id);
    const drawn = JSON.stringify([id, name, shown?.state]);
    if (drawn === this.drawn) return;
    this.drawn = drawn;

    fill(
      this.links,
      [...TITLES].map(([page, title]) => {
        const session = page === "sessions" ? "" : (id ?? "");
        const isHere = page === route.page;
        const onclick = (event: Event) => isHere && event.preventDefault();
        const target = this.views.get(`${page} ${session}`) ?? href(page, { session });
        return h(
          "a",
          { href: target, "aria-current": isHere && "page", "data-key": page, onclick },
          title,
        );
      }),
    );
    fill(
      this.current,
      shown && [
        h("strong", { title: name }, name),
        h("code", {}, shown.id),
        badge(shown.state),
        shown.is_private && badge("private"),
      ],
    );
    document.title = [TITLES.get(route.page), name, "Kernwire"].filter(Boolean).join(" · ");
  }
}
