// The tables' reference. The build renders docs/sql-tables.md into the page's template.
import { h } from "../dom";
import { recall, remember } from "../visit";
import { searchBox } from "../widgets/controls";

/** The manual's other pages are not served, and nothing here leads off the collector. */
function removeLinks(text: DocumentFragment): void {
  for (const link of text.querySelectorAll("a")) link.replaceWith(...link.childNodes);
}

function addButtons(text: DocumentFragment, use: (sql: string) => void): void {
  for (const table of text.querySelectorAll("table")) {
    if (table.querySelector("th")?.textContent !== "Table") continue;
    for (const name of table.querySelectorAll("td:first-child code")) {
      const sql = `SELECT * FROM ${name.textContent} LIMIT 100`;
      name.replaceWith(
        h("button", { class: "plain", title: sql, onclick: () => use(sql) }, name.cloneNode(true)),
      );
    }
  }
  for (const example of text.querySelectorAll("pre")) {
    example.after(
      h(
        "p",
        {},
        h("button", { onclick: () => use(example.textContent?.trim() ?? "") }, "Run this example"),
      ),
    );
  }
}

/** Beside a statement, the tables matter more than the introduction. */
function putTablesFirst(text: DocumentFragment): void {
  const blocks = [...text.children];
  const firstTable = blocks.findIndex((block) => block.matches("table"));
  const heading = blocks
    .slice(0, firstTable)
    .filter((block) => block.matches("h2"))
    .at(-1);
  if (heading) text.append(h("h2", {}, "Statements"), ...blocks.slice(0, blocks.indexOf(heading)));
}

function narrow(article: HTMLElement, search: string): void {
  const lacks = (element: Element) =>
    !element.textContent?.toLowerCase().includes(search.toLowerCase());
  let heading: HTMLElement | undefined;
  for (const block of article.children as Iterable<HTMLElement>) {
    block.hidden = lacks(block);
    if (block.matches("h2")) heading = block;
    else if (heading && !block.hidden) heading.hidden = false;
  }
  for (const row of article.querySelectorAll<HTMLElement>("tbody tr, li")) row.hidden = lacks(row);
}

/** `use` is given a statement that was picked from it. */
export function reference(use: (sql: string) => void): HTMLElement {
  const template = document.getElementById("sql-reference") as HTMLTemplateElement;
  const text = document.importNode(template.content, true);
  text.querySelector("h1")?.remove();
  putTablesFirst(text);
  removeLinks(text);
  addButtons(text, use);
  const article = h("article", {}, text);
  const searchFor = (search: string) => {
    remember("reference search", search);
    narrow(article, search.trim());
  };
  const search = recall<string>("reference search") ?? "";
  if (search) searchFor(search);
  return h(
    "aside",
    { class: "reference", "aria-label": "Table reference" },
    searchBox("Find a table or column", search, searchFor),
    article,
  );
}
