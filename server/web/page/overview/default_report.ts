// The report that `kernwire report` prints. The collector chooses its sections.
import type { Result } from "../api/tables";
import { type Child, h } from "../dom";
import { type Route, href } from "../route";
import { recall, remember } from "../visit";
import { card } from "../widgets/controls";
import { notesCard } from "../widgets/notes";
import { type Finding, type StartUp, findingList, hangNote, startUpLine } from "./advice";
import { breakdown } from "./breakdown";
import { showCounters } from "./counters";
import type { Reports } from "./reports";
import { SectionTable, type View, emptySection } from "./section_table";

/** These are drawn in a way of their own, or by the first tab. Any other gets a table. */
const DRAWN = /^(overview|notes|hang|counters|step_summary|utilization|kernels|findings|start_up)$/;

/** The URL holds the view of the open tab, and not of these. */
function passingView(title: string, signal: AbortSignal): View {
  const settings = recall<Record<string, unknown>>(title) ?? {};
  remember(title, settings);
  return {
    signal,
    get: (name) => String(settings[name] ?? ""),
    set: (changes) => void Object.assign(settings, changes),
  };
}

export class DefaultReport {
  private readonly counters = h("div", { class: "loaded" });
  private readonly tables = new Map<string, SectionTable>();

  constructor(
    private readonly reports: Reports,
    private readonly route: Route,
  ) {}

  render(result: Result): Child {
    const [overview] = result.rows("overview");
    showCounters(this.counters, overview, this.reports, this.route);
    // A trace of counters may have no kernel.
    const hasOnlyCounters = overview?.has_counters && overview.kernels === 0;
    return [
      notesCard([...result.rows("hang").map(hangNote), ...result.rows("notes")]),
      this.counters,
      result.has("utilization") &&
        !hasOnlyCounters &&
        card(
          "Where the GPU time went",
          result.table("utilization").rows.length === 0
            ? emptySection(this.reports.section("utilization")!, this.reports)
            : breakdown(
                this.reports.session.id,
                result.rows("utilization"),
                result.rows("step_summary"),
              ),
        ),
      result.has("findings") && this.advice(result),
      result.tables.map(
        ({ name, rows }) => !DRAWN.test(name) && rows.length > 0 && this.table(name, result),
      ),
    ];
  }

  private advice(result: Result): HTMLElement {
    const { reports, route } = this;
    const findings = result.rows<Finding>("findings");
    const all = href("overview", {
      session: reports.session.id,
      from: route.get("from"),
      until: route.get("until"),
      section: "advice",
    });
    return card(
      "Advice",
      findings.length > 0
        ? findingList(reports, findings)
        : emptySection(reports.section("findings")!, reports),
      startUpLine(result.rows<StartUp>("start_up")),
      h("p", {}, h("a", { href: all }, "All advice")),
    );
  }

  private table(name: string, result: Result): Child {
    const section = this.reports.section(name);
    if (!section) return null;
    const title = `${section.title} in brief`;
    const table =
      this.tables.get(name) ??
      new SectionTable({ ...section, title }, this.reports, passingView(title, this.route.signal));
    this.tables.set(name, table);
    return card(title, table.render(result));
  }
}
