import { listSessions } from "../api/sessions";
import { fill, h } from "../dom";
import { counted, duration } from "../format";
import { href } from "../route";
import { isReturn } from "../shell/going_back";
import type { Page } from "../shell/page";
import { Latest } from "../timing";
import { recall, remember } from "../visit";
import { choice } from "../widgets/controls";
import { howToAddSession } from "../widgets/invitation";
import { sessionOptions } from "../widgets/session_choice";
import { empty, failure, loading } from "../widgets/states";
import { forgetTable } from "../widgets/table";
import { reference } from "./reference";
import { query, resultTable } from "./result";

const ALL = "*";
const FIRST_STATEMENT = `SELECT short_name, count(*) AS calls, sum(duration_ns) AS total_ns
FROM kernels
GROUP BY ALL
ORDER BY total_ns DESC`;

export const sqlPage: Page = async (context) => {
  const { route } = context;
  const sessions = await listSessions(route.signal);
  if (sessions.length === 0) {
    return empty("There is no session to query", howToAddSession(context.identity));
  }
  if (!route.get("all") && !route.get("session")) route.set({ session: sessions[0]!.id });
  const session = route.get("all") ? "" : (await context.session()).id;

  const runs = new Latest(route.signal);
  const output = h(
    "div",
    { class: "card output" },
    empty(
      "Nothing has run yet",
      "Press Ctrl+Enter to run the statement, or pick a table from the reference.",
    ),
  );
  const status = h("span", { class: "muted grow", role: "status" });
  const editor = h(
    "textarea",
    {
      "aria-label": "SQL",
      spellcheck: "false",
      autocapitalize: "off",
      rows: 7,
      oninput: () => route.set({ sql: editor.value }),
      onkeydown: (event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        void run();
      },
    },
    route.get("sql") || FIRST_STATEMENT,
  );
  const cancel = h(
    "button",
    {
      hidden: true,
      onclick: () => {
        runs.next();
        cancel.hidden = true;
        fill(output, empty("Cancelled"));
      },
    },
    "Cancel",
  );

  async function run(): Promise<void> {
    const signal = runs.next();
    const start = performance.now();
    route.set({ sql: editor.value });
    if (recall("ran") !== editor.value) forgetTable("Result");
    remember("ran", editor.value);
    cancel.hidden = false;
    fill(status);
    fill(output, loading("Running"));
    try {
      const sql = editor.value;
      const table = await query(sql, session, signal);
      const rows = counted(table.rows.length, "row");
      fill(
        status,
        table.truncated
          ? `The first ${rows}; kernwire query gives all`
          : `${rows} in ${duration(1e6 * (performance.now() - start))}`,
      );
      fill(output, resultTable(table, sql, session, signal));
    } catch (error) {
      if (signal.aborted) return;
      fill(output, failure(error));
    }
    cancel.hidden = true;
  }

  const choose = (id: string) => {
    location.hash = href("sql", {
      ...(id === ALL ? { all: 1 } : { session: id }),
      sql: editor.value,
    });
  };
  // Any site can open this address, and could learn of the data from how long its statement takes.
  const isOwn = isReturn()
    ? recall("ran") === editor.value
    : navigator.userActivation?.hasBeenActive;
  if (route.get("sql") && isOwn) void run();
  return h(
    "div",
    { class: "console" },
    h("h1", { class: "unseen" }, "SQL"),
    h(
      "div",
      { class: "stack" },
      editor,
      h(
        "div",
        { class: "row" },
        h("button", { class: "primary", title: "Ctrl+Enter", onclick: () => void run() }, "Run"),
        choice(
          "Session",
          [...sessionOptions(sessions), [ALL, "All sessions"]],
          session || ALL,
          choose,
        ),
        cancel,
        status,
      ),
      output,
    ),
    reference((sql) => {
      // Unlike setting the value, this is an edit that the user can undo.
      editor.focus();
      editor.select();
      document.execCommand("insertText", false, sql);
      void run();
    }),
  );
};
