// The overview's tables, one at a time.
import type { Section } from "../api/sections";
import type { Result } from "../api/tables";
import { fill, h } from "../dom";
import type { Route } from "../route";
import { isReturn } from "../shell/going_back";
import { Latest } from "../timing";
import { type Option, choice, searchBox, tabs } from "../widgets/controls";
import { type Finding, findingList } from "./advice";
import type { Reports } from "./reports";
import { SectionTable } from "./section_table";

const optionOf = ({ name, title }: Section): Option => [name, title];

/** While what is above it loads, and until the user does anything. */
function keepInView(card: HTMLElement, signal: AbortSignal): void {
  if (signal.aborted || !card.parentElement) return;
  const observer = new ResizeObserver(() => card.scrollIntoView());
  observer.observe(card.parentElement);
  const stop = () => observer.disconnect();
  signal.addEventListener("abort", stop);
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, stop, { signal, once: true, passive: true });
}

export function sectionTabs(reports: Reports, route: Route): HTMLElement {
  const visits = new Latest(route.signal);
  const panel = h("div", { role: "tabpanel", class: "section-panel" });
  let table: SectionTable;
  const search = searchBox("Filter rows", route.get("search"), (text) => {
    route.set({ search: text });
    table.render();
  });
  const chosen = () => reports.section(route.get("section")) ?? reports.sections[0]!;
  const show = () => {
    const section = chosen();
    const shown = (table = new SectionTable(section, reports, route));
    const render = (result: Result) => {
      const advice = result.rows<Finding>("advice");
      return advice.length > 0 ? findingList(reports, advice) : shown.render(result);
    };
    const part = { sections: [section.name], activity: "Adding up the table", render };
    fill(panel, h("p", { class: "muted" }, section.answers), reports.show(part, visits.next()));
  };
  const choose = (section: string) => {
    route.set({ section, sort: null, kernel: null, search: (search.value = "") });
    show();
  };
  const bar = h("div", { class: "row" });
  // A section that is not offered has a tab only once it has been chosen from the list.
  const showBar = () => {
    const withTabs = reports.sections.filter((one) => one.offered || one === chosen());
    const others = reports.sections.filter((one) => !withTabs.includes(one));
    fill(
      bar,
      tabs("Tables", withTabs.map(optionOf), chosen().name, choose),
      choice("More tables", [["", "More…"], ...others.map(optionOf)], "", (section) => {
        choose(section);
        showBar();
      }),
      h("span", { class: "grow" }),
      search,
    );
  };
  show();
  showBar();
  const card = h("section", { class: "card", "aria-label": "Tables" }, bar, panel);
  if (!isReturn() && (route.get("section") || route.get("kernel")))
    requestAnimationFrame(() => keepInView(card, route.signal));
  return card;
}
