import { type Outline, getOutline } from "../api/timeline";
import { fill, h } from "../dom";
import { changeOf, keepUp, showSession } from "../live";
import { href } from "../route";
import type { Context, Page } from "../shell/page";
import { sleep } from "../timing";
import { empty, load, loading } from "../widgets/states";
import { keepInAddress, restoreSettings, restoreView } from "./address";
import { footer } from "./footer";
import { attachKeys } from "./keys";
import { Timeline } from "./model";
import { Notes } from "./notes";
import { selectionPanel } from "./panel";
import { Finder } from "./search";
import { Stage } from "./stage";
import { toolbar } from "./toolbar";

const LIVE_MS = 1000;

/** Waits while the collector builds the index, or the session has no record yet. */
async function firstOutline({ route }: Context, page: HTMLElement): Promise<Outline> {
  const bar = h("progress", { "aria-label": "Indexed" });
  let waiting: HTMLElement | undefined;
  for (;;) {
    const outline = await getOutline(route.get("session"), route.signal);
    route.set({ session: outline.session.id });
    showSession(outline.session);
    if (outline.indexing) {
      Object.assign(bar, { max: outline.indexing.total, value: outline.indexing.done });
      if (!bar.isConnected) fill(page, empty("Indexing this session", "That is done once.", bar));
    } else if (outline.tracks.length === 0 && outline.session.state === "running") {
      if (!waiting?.isConnected)
        fill(page, (waiting = loading("Waiting for the program's first records")));
      await sleep(LIVE_MS / 2);
    } else if (outline.tracks.length === 0) {
      const notes = h("a", { href: href("overview", { session: outline.session.id }) }, "notes");
      fill(page, empty("This session has no record with a time", "Its ", notes, " may say why."));
      await changeOf(outline.session, route.signal);
    } else {
      return outline;
    }
  }
}

function assemble(context: Context, outline: Outline): HTMLElement {
  const { route } = context;
  const timeline = new Timeline(outline, route);
  restoreSettings(timeline, route);
  const finder = new Finder(timeline);
  const stage = new Stage(timeline);
  const notes = new Notes(timeline);
  const element = h(
    "div",
    { class: "timeline" },
    h("h1", { class: "unseen" }, "Timeline"),
    toolbar(timeline, finder, route),
    notes.caveat,
    stage.element,
    selectionPanel(timeline, () => stage.measure()),
    footer(notes.warning),
  );
  attachKeys(timeline, finder);

  // By then it is on the page, and has a size.
  requestAnimationFrame(() => {
    stage.measure();
    restoreView(timeline, route, finder);
    keepInAddress(timeline, route);
    void stage.minimap.refresh();
  });
  void notes.watch();
  keepUp(outline.session, route.signal, LIVE_MS, async () => {
    let latest: Outline;
    do latest = await getOutline(timeline.session, route.signal);
    while (latest.indexing);
    timeline.update(latest);
    await stage.minimap.refresh();
  });
  return element;
}

export const timelinePage: Page = async (context) => {
  const page = h("div", { class: "timeline-page" });
  void load(page, "Reading the timeline", context.route.signal, async () =>
    assemble(context, await firstOutline(context, page)),
  );
  return page;
};
