import { type Session, listSessions, titleOf } from "../api/sessions";
import { fill, h } from "../dom";
import { count, counted, date, duration, printable } from "../format";
import { redraw, repeat } from "../live";
import { href } from "../route";
import type { Page } from "../shell/page";
import { badge, searchBox } from "../widgets/controls";
import { howToAddSession } from "../widgets/invitation";
import { timelineLink } from "../widgets/links";
import { code, empty } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import { facetChoices, matching, tagsOf } from "./filter";
import { importButton } from "./import";

function hostsOf(session: Session): string {
  const [first = "", ...others] = session.hosts.filter(Boolean);
  return printable(others.length ? `${first} +${others.length}` : first);
}

/** Cut short, so that it can't push the other columns out of the window. */
function brief(text: string): HTMLElement {
  return h("div", { class: "brief" }, text);
}

function columns(withOwner: boolean, filterByTag: (tag: string) => void): Column<Session>[] {
  const tagButton = (tag: string) =>
    h(
      "button",
      {
        class: "tag",
        title: printable(tag),
        "data-key": `tag ${tag}`,
        onclick: () => filterByTag(tag),
      },
      printable(tag),
    );
  const owner: Column<Session> = {
    key: "owner",
    title: "Owner",
    value: (s) => s.owner,
    cell: (s) => brief(printable(s.owner)),
    hint: (s) => printable(s.owner),
  };
  return [
    {
      key: "name",
      title: "Session",
      style: "wide",
      value: titleOf,
      hint: (s) => s.command,
      cell: (s) => [
        h(
          "a",
          { class: "session-name", href: href("overview", { session: s.id }), "data-key": s.id },
          printable(titleOf(s)),
        ),
        h("span", { class: "muted" }, printable(s.name ? s.command : "")),
        h("div", { class: "tags" }, tagsOf(s).map(tagButton)),
      ],
    },
    { key: "id", title: "Id", value: (s) => s.id, cell: (s) => code(s.id) },
    {
      key: "state",
      title: "State",
      value: (s) => s.state,
      cell: (s) => [
        badge(s.state),
        !!s.exit_code && ` exit ${s.exit_code}`,
        s.is_private && [" ", badge("private")],
      ],
    },
    { key: "format", title: "Source", value: (s) => s.format, cell: (s) => s.format || "run" },
    {
      key: "host",
      title: "Host",
      value: hostsOf,
      cell: (s) => brief(hostsOf(s)),
      hint: (s) => s.hosts.join("\n"),
    },
    ...(withOwner ? [owner] : []),
    {
      key: "started",
      title: "Started",
      style: "numeric",
      value: (s) => Number(s.started_at_ns),
      cell: (s) => date(Number(s.started_at_ns)),
    },
    {
      key: "duration",
      title: "Duration",
      style: "numeric",
      value: (s) => s.duration_ns,
      cell: (s) => s.duration_ns !== undefined && duration(s.duration_ns),
    },
    {
      key: "kernels",
      title: "Kernels",
      style: "numeric",
      value: (s) => s.kernels,
      cell: (s) => count(s.kernels),
    },
    {
      key: "timeline",
      title: "",
      style: "tight",
      cell: (s) => timelineLink("Open the timeline", { session: s.id }),
    },
  ];
}

export const sessionsPage: Page = async ({ route, identity }) => {
  let sessions = await listSessions(route.signal);
  const facets = h("span", { class: "row" });
  const tally = h("span", { class: "muted grow", role: "status" });
  const list = h("div", { class: "card" });
  const table = new Table({
    label: "Sessions",
    columns: columns(!identity.local, (tag) => {
      route.set({ tag });
      render();
    }),
    linked: true,
    sort: route.get("sort"),
    sorted: (sort) => route.set({ sort }),
  });

  function render(): void {
    const shown = matching(sessions, route);
    const all = counted(sessions.length, "session");
    fill(tally, shown.length < sessions.length ? `${count(shown.length)} of ${all}` : all);
    // Making them again would close an open menu.
    if (!facets.contains(document.activeElement))
      fill(facets, facetChoices(sessions, route, render));
    if (sessions.length === 0) {
      fill(list, empty("No sessions yet", howToAddSession(identity)));
    } else if (shown.length === 0) {
      fill(
        list,
        empty(
          "No session matches",
          h("a", { href: href("sessions") }, "Clear the search and filters"),
        ),
      );
    } else {
      table.show(shown);
      if (!table.element.isConnected) fill(list, table.element);
    }
  }

  void repeat(route.signal, 2000, async () => {
    const now = await listSessions(route.signal);
    if (JSON.stringify(now) === JSON.stringify(sessions)) return;
    await redraw(() => {
      sessions = now;
      render();
    });
  });
  render();
  const search = searchBox("Search sessions", route.get("search"), (text) => {
    route.set({ search: text });
    render();
  });
  return h(
    "div",
    { class: "page stack" },
    h("h1", { class: "unseen" }, "Sessions"),
    h(
      "div",
      { class: "row" },
      search,
      facets,
      tally,
      identity.may_import && importButton(identity),
    ),
    list,
  );
};
