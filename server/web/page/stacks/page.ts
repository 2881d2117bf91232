// A flame graph of a session, of a part of it, or of how it differs from the URL's `base`.
import { type Session, getSession, listSessions } from "../api/sessions";
import { fill, h } from "../dom";
import { keepUp, redraw } from "../live";
import { type Route, href } from "../route";
import type { Page } from "../shell/page";
import { Latest } from "../timing";
import { choice, tabs } from "../widgets/controls";
import { sessionOptions } from "../widgets/session_choice";
import { load } from "../widgets/states";
import { isWhole, partIn, partNotice } from "./part";
import { type Stacks, stacksView } from "./view";
import { CPU_SAMPLES, GPU_TIME, WEIGHTS, type Weight, readStacks } from "./weights";

const UPDATE_MS = 2000;

function baseChoice(session: string, sessions: readonly Session[], route: Route): HTMLElement {
  const others = sessionOptions(sessions.filter(({ id }) => id !== session));
  const go = (base: string) =>
    (location.hash = href("stacks", { session, base, weight: route.get("weight") }));
  return h(
    "label",
    { class: "flame-base" },
    "Compare with",
    choice("Compare with", [["", "No other session"], ...others], route.get("base"), go),
  );
}

export const stacksPage: Page = async (context) => {
  const { route } = context;
  let [session, sessions] = await Promise.all([context.session(), listSessions(route.signal)]);
  const base = route.get("base") ? await getSession(route.get("base"), route.signal) : undefined;
  route.set({ base: base?.id });
  const part = partIn(route);
  const panel = h("div", { class: "loaded", role: "tabpanel" });
  const weightTabs = h("div");
  const loads = new Latest(route.signal);

  const read = async (weight: Weight, signal: AbortSignal): Promise<Stacks> => {
    const [own, other] = await Promise.all([
      readStacks(session, weight, part, signal, panel),
      base && readStacks(base, weight, part, signal, panel),
    ]);
    return { weight, own, base: other, isWhole: isWhole(part) };
  };
  const hasRows = ({ own, weight }: Stacks) => own.table(weight.section).rows.length > 0;
  // A session that has only samples opens with those.
  const readChosen = async (signal: AbortSignal) => {
    const chosen = WEIGHTS.find(({ name }) => name === route.get("weight"));
    const first = await read(chosen ?? GPU_TIME, signal);
    if (chosen || hasRows(first)) return first;
    const second = await read(CPU_SAMPLES, signal);
    if (!hasRows(second)) return first;
    route.set({ weight: CPU_SAMPLES.name });
    showTabs();
    return second;
  };
  const show = async () => {
    const [signal, before] = [loads.next(), session];
    let shown = "";
    await load(panel, "Adding up the stacks", signal, async () => {
      const stacks = await readChosen(signal);
      shown = JSON.stringify(stacks);
      return stacksView(stacks, route);
    });
    keepUp(before, signal, UPDATE_MS, async (now) => {
      session = now;
      const stacks = await readChosen(signal);
      const text = JSON.stringify(stacks);
      if (text !== shown) await redraw(() => fill(panel, stacksView(stacks, route)));
      shown = text;
    });
  };
  const showTabs = () => {
    const options = WEIGHTS.map(({ name, title }) => [name, title] as const);
    const chosen = route.get("weight") === CPU_SAMPLES.name ? CPU_SAMPLES : GPU_TIME;
    fill(
      weightTabs,
      tabs("Weight", options, chosen.name, (weight) => {
        route.set({ weight, top: null });
        void show();
      }),
    );
  };
  showTabs();
  void show();
  return h(
    "div",
    { class: "page stack" },
    partNotice(session.id, part, route),
    h(
      "section",
      { class: "card stack", "aria-label": "Stacks" },
      h(
        "div",
        { class: "row" },
        weightTabs,
        h("span", { class: "grow" }),
        sessions.length > 1 && baseChoice(session.id, sessions, route),
      ),
      panel,
    ),
  );
};
