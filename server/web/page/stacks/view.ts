// The flame graph of the stacks that were read, with its zoom, its search and its legend.
import { type Fields, type Result, numberIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count } from "../format";
import type { Route } from "../route";
import { searchBox } from "../widgets/controls";
import { empty } from "../widgets/states";
import { flameGraph } from "./flame";
import { type Call, Tree } from "./tree";
import type { Weight } from "./weights";

export interface Stacks {
  weight: Weight;
  own: Result;
  base?: Result;
  isWhole: boolean;
}

function treeOf({ weight: { section, column }, own, base }: Stacks, asShares: boolean): Tree {
  const total = (rows: Fields[]) => rows.reduce((sum, row) => sum + numberIn(row, column), 0);
  const tree = new Tree(!!base);
  tree.add(own.rows(section), column, "value");
  const rows = base?.rows(section) ?? [];
  tree.add(rows, column, "base", (asShares && tree.root.value / (total(rows) || 1)) || 1);
  return tree;
}

function legend(isComparison: boolean): HTMLElement {
  const kinds = isComparison
    ? { more: "More than the base", less: "Less than the base" }
    : { python: "Python", native: "Native" };
  return h(
    "p",
    { class: "row muted flame-legend" },
    Object.entries(kinds).map(([kind, text]) => h("span", {}, h("i", { "data-kind": kind }), text)),
    isComparison && h("span", {}, "A call is as wide as both sessions together."),
  );
}

function nothingToDraw({ weight, own, base, isWhole }: Stacks): Child {
  const lacks = (result?: Result) => result?.table(weight.section).rows.length === 0;
  if (!lacks(own) && !lacks(base)) return null;
  const owner = !lacks(own) ? "The base" : isWhole ? "This session" : "This part of the session";
  return empty(`${owner} has no ${weight.missing}`, weight.howToRecord());
}

function cutWarning({ weight, own, base }: Stacks): Child {
  const cut = [own, base].map((result) => result?.table(weight.section)).find((t) => t?.truncated);
  return (
    cut &&
    h(
      "p",
      { class: "caveat" },
      `Only the ${count(cut.rows.length)} largest stacks are counted. kernwire export --to pprof has all.`,
    )
  );
}

export function stacksView(stacks: Stacks, route: Route): Child {
  const nothing = nothingToDraw(stacks);
  if (nothing) return nothing;
  const graph = h("div");
  let tree = treeOf(stacks, !!route.get("scaled"));
  const top = () => tree.find(route.get("top")) ?? tree.root;
  const draw = () => {
    const look = { amount: stacks.weight.amount, top: top(), search: route.get("find") };
    fill(graph, flameGraph(tree, look, zoom));
  };
  const zoom = (call: Call) => {
    if (call === top()) return;
    route.push(() => route.set({ top: call.id }));
    draw();
  };
  const search = (find: string) => {
    route.set({ find });
    draw();
  };
  const scaled = h("input", {
    type: "checkbox",
    checked: !!route.get("scaled"),
    onchange: () => {
      route.set({ scaled: scaled.checked ? 1 : null });
      tree = treeOf(stacks, scaled.checked);
      draw();
    },
  });
  draw();
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row" },
      legend(tree.isComparison),
      h("span", { class: "grow" }),
      tree.isComparison && h("label", {}, scaled, "Scale the base to the same total"),
      searchBox("Find a function or a file", route.get("find"), search),
    ),
    cutWarning(stacks),
    graph,
  );
}
