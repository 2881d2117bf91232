// Two sessions, as `kernwire diff` compares them. The URL's `session` is the new one.
import { type Session, getSession, listSessions } from "../api/sessions";
import { type Fields, type Result, numberIn, textIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count, counted, duration, printable, sentence } from "../format";
import { WATCH_MS, redraw, repeat } from "../live";
import { type Route, href } from "../route";
import type { Page } from "../shell/page";
import { containing } from "../widgets/columns";
import { card, choice, iconButton, searchBox, tabs } from "../widgets/controls";
import { howToAddSession } from "../widgets/invitation";
import { notesCard } from "../widgets/notes";
import { tablesWithProgress } from "../widgets/progress";
import { sessionOptions } from "../widgets/session_choice";
import { empty, load } from "../widgets/states";
import { Table } from "../widgets/table";
import { changeColumns, totalColumns } from "./changes";

function verdictCard(verdict: Fields): HTMLElement {
  const side = (prefix: string) => {
    const session = textIn(verdict, `${prefix}_session`);
    const [length, steps] = [
      verdict[`${prefix}_duration_ns`],
      numberIn(verdict, `${prefix}_steps`),
    ];
    const facts = [
      typeof length === "number" && duration(length),
      steps ? counted(steps, "step") : "no steps",
      counted(numberIn(verdict, `${prefix}_kernels`), "kernel"),
    ];
    const title = textIn(verdict, `${prefix}_name`) || textIn(verdict, `${prefix}_command`);
    return h(
      "p",
      { class: "muted" },
      `${sentence(prefix)}: `,
      h("a", { href: href("overview", { session }) }, session),
      title && ` (${printable(title)})`,
      `, ${facts.filter(Boolean).join(", ")}`,
    );
  };
  return h(
    "section",
    { class: "card verdict", "data-word": verdict.verdict, "aria-label": "Verdict" },
    h(
      "h1",
      {},
      h("strong", {}, `${sentence(textIn(verdict, "verdict"))}: `),
      printable(textIn(verdict, "reason")),
    ),
    side("base"),
    side("new"),
  );
}

const TABLES = ["kernels", "ranges"] as const;

function changedIn(result: Result, table: string): Fields[] {
  return result.rows(table).filter((row) => row.verdict !== "unchanged");
}

/** It speaks only of its own table, since a total or the other table may have changed. */
function noChange(result: Result, table: string): HTMLElement {
  if (result.rows(table).length === 0) return empty(`Neither session has timed ${table}`);
  const others = ["totals", ...TABLES].filter((other) => changedIn(result, other).length > 0);
  return empty(
    `No ${table.slice(0, -1)} changed beyond its noise`,
    others.length > 0 && `The changes are under ${others.map(sentence).join(" and ")}.`,
  );
}

function changesCard(result: Result, verdict: Fields, route: Route): HTMLElement {
  const panel = h("div", { role: "tabpanel", class: "section-panel" });
  const chosen = () =>
    TABLES.find((table) => table === route.get("section")) ??
    TABLES.find((table) => changedIn(result, table).length > 0) ??
    "kernels";
  const render = () => {
    const all = result.rows(chosen());
    const listed = route.get("all") ? all : changedIn(result, chosen());
    const rows = containing(listed, route.get("search"));
    // Rows within noise come last, so a cut may have taken only those.
    const isCut = result.table(chosen()).truncated && listed.length === all.length;
    const columns = changeColumns(chosen(), all, verdict);
    const table = new Table({
      label: sentence(chosen()),
      columns: isCut ? columns.map((column) => ({ ...column, value: undefined })) : columns,
      firstRows: 40,
      sort: route.get("sort"),
      sorted: (sort) => route.set({ sort }),
    });
    if (rows.length > 0) fill(panel, table.show(rows));
    else fill(panel, listed.length > 0 ? empty("No row matches") : noChange(result, chosen()));
    if (isCut) {
      const text = `The page holds only the ${count(all.length)} largest changes, so it can't sort them. kernwire diff --limit 0 lists all.`;
      panel.append(h("p", { class: "table-end" }, text));
    }
  };
  const set = (name: string) => (value: string) => {
    route.set({ [name]: value });
    render();
  };
  const all = h("input", {
    type: "checkbox",
    checked: !!route.get("all"),
    onchange: () => set("all")(all.checked ? "1" : ""),
  });
  render();
  return h(
    "section",
    { class: "card", "aria-label": "Changes" },
    h(
      "div",
      { class: "row" },
      tabs(
        "Changes",
        [
          ["kernels", "Kernels"],
          ["ranges", "Ranges"],
        ],
        chosen(),
        set("section"),
      ),
      h("span", { class: "grow" }),
      h("label", {}, all, "Show what is within noise"),
      searchBox("Filter rows", route.get("search"), set("search")),
    ),
    panel,
  );
}

function comparison(result: Result, route: Route): Child {
  const verdict = result.rows("verdict")[0] ?? {};
  const totals = result.rows("totals");
  return h(
    "div",
    { class: "stack" },
    verdictCard(verdict),
    notesCard(result.rows("notes").filter((note) => note.message !== verdict.reason)),
    totals.length > 0 &&
      card("Totals", new Table({ label: "Totals", columns: totalColumns() }).show(totals)),
    changesCard(result, verdict, route),
  );
}

/** Compares again when either session ends, since one that is running gets no verdict. */
function loadComparison(base: string, candidate: string, route: Route): HTMLElement {
  const { signal } = route;
  const place = h("div", { class: "loaded" });
  const stateOf = async (id: string) => (await getSession(id, signal)).state;
  const states = async () => String(await Promise.all([base, candidate].map(stateOf)));
  let compared: string | undefined;
  const compare = async () => {
    const before = await states();
    const result = await tablesWithProgress("Diff", { base, candidate }, signal, place);
    compared = before;
    return comparison(result, route);
  };
  void load(place, "Comparing", signal, compare);
  void repeat(signal, WATCH_MS, async () => {
    if (compared === undefined || compared === (await states())) return;
    const contents = await compare();
    await redraw(() => fill(place, contents));
  });
  return place;
}

/** As the CLI chooses it: its owner's finished run of the same command before it. */
function runBefore(sessions: readonly Session[], candidate: Session): string | undefined {
  const earlier = sessions.slice(sessions.findIndex(({ id }) => id === candidate.id) + 1);
  return earlier.find(
    ({ command, owner, state }) =>
      command && command === candidate.command && owner === candidate.owner && state === "finished",
  )?.id;
}

export const comparePage: Page = async (context) => {
  const { route } = context;
  const sessions = await listSessions(route.signal);
  if (sessions.length < 2) {
    return empty("Comparing takes two sessions", howToAddSession(context.identity));
  }
  if (!route.get("session")) route.set({ session: sessions[0]!.id });
  const candidate = await context.session();
  const named =
    sessions.find(({ id }) => id === route.get("base")) ??
    sessions.find(({ name }) => name && name === route.get("base"));
  const base = named?.id ?? (route.get("base") || runBefore(sessions, candidate) || "");
  route.set({ base });
  const go = (base: string, session: string) =>
    (location.hash = href("compare", { session, base }));
  const options = sessionOptions(sessions);
  const swap = iconButton("swap", "Swap", () => go(candidate.id, base));
  swap.disabled = !base;
  return h(
    "div",
    { class: "page stack" },
    h(
      "div",
      { class: "row sides" },
      h(
        "label",
        {},
        "Base",
        choice("Base", base ? options : [["", "Choose a session"], ...options], base, (id) =>
          go(id, candidate.id),
        ),
      ),
      swap,
      h(
        "label",
        {},
        "New",
        choice("New", options, candidate.id, (id) => go(base, id)),
      ),
    ),
    base
      ? loadComparison(base, candidate.id, route)
      : h(
          "div",
          { class: "card" },
          empty("Choose a base", "This session has no earlier run of the same command."),
        ),
  );
};
