import { listSections } from "../api/sections";
import { type Session, titleOf } from "../api/sessions";
import { type Fields, numberIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count, date, duration, instant, printable } from "../format";
import { keepUp, redraw } from "../live";
import { type Route, href } from "../route";
import { tagsOf } from "../sessions/filter";
import type { Page } from "../shell/page";
import { facts } from "../widgets/controls";
import { icon } from "../widgets/icons";
import { DefaultReport } from "./default_report";
import { Reports } from "./reports";
import { sectionTabs } from "./section_tabs";

function sessionFacts(session: Session, overview?: Fields): HTMLElement {
  const hosts = session.hosts.filter(Boolean);
  const total = (column: string) => overview && count(numberIn(overview, column));
  return facts([
    ["Started", date(Number(session.started_at_ns))],
    ["Duration", session.duration_ns !== undefined && duration(session.duration_ns)],
    ["Exit status", session.exit_code?.toString()],
    ["Kernels", total("kernels") ?? count(session.kernels)],
    ["Ranges", total("ranges")],
    ["Processes", total("processes")],
    [
      "Records dropped",
      overview?.incomplete ? `${total("dropped")}, and a part is missing` : total("dropped"),
    ],
    ["Hosts", hosts.length > 3 ? count(hosts.length) : printable(hosts.join(", "))],
    ["Not being stored", printable(session.trouble)],
    ["Imported from", session.format],
    ["Tags", printable(tagsOf(session).join(", "))],
  ]);
}

function filterNotice(session: string, route: Route): Child {
  const [from, until] = [route.number("from"), route.number("until")];
  if (from === null || until === null) return null;
  const time = (ns: number) => instant(ns, (until - from) / 100, until);
  return h(
    "p",
    { class: "notice row links" },
    h(
      "span",
      { class: "grow" },
      `This report is of what began from ${time(from)} to ${time(until)}. Ranges that began earlier and overlap it count too.`,
    ),
    h("a", { href: href("timeline", { session, from, until }) }, "Show on the timeline"),
    h("a", { href: href("overview", { session }) }, "Report on the whole session"),
  );
}

export const overviewPage: Page = async (context) => {
  const { route } = context;
  const [session, sections] = await Promise.all([context.session(), listSections(route.signal)]);
  const reports = new Reports(session, sections, route);
  const { id, name, command } = reports.session;
  let overview: Fields | undefined;
  const summary = h("div", {}, sessionFacts(reports.session));
  const defaultReport = new DefaultReport(reports, route);
  keepUp(session, route.signal, 1000, (now) =>
    redraw(() => fill(summary, sessionFacts((reports.session = now), overview))),
  );
  return h(
    "div",
    { class: "page stack" },
    h(
      "div",
      { class: "title" },
      h(
        "div",
        { class: "grow" },
        h("h1", {}, printable(titleOf(reports.session))),
        name && command && h("p", { class: "full-name" }, printable(command)),
      ),
      h(
        "a",
        { class: "button", href: href("timeline", { session: id }) },
        icon("timeline"),
        "Open the timeline",
      ),
    ),
    filterNotice(id, route),
    summary,
    reports.show({
      sections: [],
      activity: "Working out the report",
      render: (result) => {
        [overview] = result.rows("overview");
        fill(summary, sessionFacts(reports.session, overview));
        return h("div", { class: "stack" }, defaultReport.render(result));
      },
    }),
    sectionTabs(reports, route),
  );
};
