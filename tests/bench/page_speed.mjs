#!/usr/bin/env node
// page_speed.mjs [SESSION]: times the timeline in Chromium, and fails if a target is missed.
//
// It uses the collector that the CLI would. Each move is a real input that needs new data, and is
// timed in the page from that input to the frame after the one in which its data was drawn.
import { readFileSync } from "node:fs";
import { Tab, json, launch } from "../e2e/page/browser.mjs";

const SCREEN = { width: 1920, height: 1080 };
const OPENINGS = 5;
const MOVES = 400;
const TARGETS = { firstPictureMs: 1000, moveMs: 150, tabMib: 300 };

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

/** Runs in the page. `nextPicture` resolves to the time since the last input, or since the tab opened. */
function watchPictures() {
  let input = 0;
  let picture;
  let drawn;
  const expect = () => void (picture = new Promise((resolve) => (drawn = resolve)));
  for (const type of ["wheel", "pointerup"])
    addEventListener(type, (event) => (input = event.timeStamp), true);
  new MutationObserver(() => {
    if (!document.querySelector(".stage[aria-busy=false]")) return;
    const resolve = drawn;
    requestAnimationFrame(() => resolve(performance.now() - input));
  }).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
  expect();
  const tooLate = () =>
    new Promise((_, reject) => setTimeout(reject, 30_000, new Error("no picture came in 30 s")));
  window.nextPicture = () => Promise.race([picture, tooLate()]).finally(expect);
}

/** Dives towards nanoseconds and back out, again and again, with pans and jumps on the way. */
async function wander(page) {
  const [plot, minimap] = await Promise.all(
    [".plot-area", ".minimap"].map((part) => page.locator(part).boundingBox()),
  );
  const across = () => plot.x + plot.width * (0.05 + 0.9 * random());
  const times = [];
  for (let depth = 0, direction = 1; times.length < MOVES; ) {
    const dice = depth < 3 ? 1 : random();
    if (dice < 0.1) {
      await page.mouse.click(across(), minimap.y + 10);
    } else {
      await page.mouse.move(across(), plot.y + 100);
      if (dice < 0.35) {
        await page.mouse.wheel(plot.width * (random() < 0.5 ? -0.6 : 0.6), 0);
      } else {
        await page.mouse.wheel(0, -240 * direction);
        depth += direction;
      }
    }
    times.push(await page.evaluate(() => window.nextPicture()));
    if (depth === 0 || / ns$/.test(await page.locator(".length").textContent()))
      direction = depth === 0 ? 1 : -1;
  }
  return times.sort((a, b) => a - b);
}

/** Playwright has the tab keep every response for it, and no public call stops that. */
function stopKeepingResponses(page) {
  const inner = page._connection.toImpl(page);
  return inner.delegate._mainFrameSession._client.send("Network.disable");
}

/** Opens every process and thread, so that lanes fill the screen. */
async function unfold(page) {
  for (const kind of ["process", "thread"]) {
    const folded = page.locator(`.label.${kind}[aria-expanded=false]`).first();
    if (!(await folded.count())) continue;
    await folded.click({ modifiers: ["Shift"] });
    await page.evaluate(() => window.nextPicture());
  }
}

/** The largest renderer is the tab's. Its peak includes Chromium's own code, which tabs share. */
async function rendererMib(browser) {
  const { processInfo } = await (
    await browser.newBrowserCDPSession()
  ).send("SystemInfo.getProcessInfo");
  const sizes = ({ id }) => {
    const status = readFileSync(`/proc/${id}/status`, "utf8");
    const mib = (field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1]) / 1024;
    return { peak: mib("VmHWM"), code: mib("RssFile") };
  };
  const renderers = processInfo.filter(({ type }) => type === "renderer").map(sizes);
  return renderers.sort((a, b) => b.peak - a.peak)[0];
}

function judge(what, value, limit, unit, more = "") {
  console.log(
    `${value < limit ? "ok    " : "MISSED"} ${what}: ${value.toFixed(0)} ${unit}${more}; the target is ${limit}`,
  );
  if (value >= limit) process.exitCode = 1;
}

const session = process.argv[2] ?? json("sessions")[0].session;
const browser = await launch();
try {
  const tab = await Tab.open(browser, undefined, SCREEN);
  const context = tab.page.context();
  await context.addInitScript(watchPictures);
  const openings = [];
  let { page } = tab;
  while (openings.length < OPENINGS) {
    await page.close();
    page = await context.newPage();
    await stopKeepingResponses(page);
    await page.goto(`${tab.origin}/#/timeline?session=${encodeURIComponent(session)}`);
    openings.push(await page.evaluate(() => window.nextPicture()));
  }
  await unfold(page);
  const lanes = await page
    .locator(".label.lane")
    .evaluateAll(
      (lanes) => lanes.filter((lane) => lane.getBoundingClientRect().top < innerHeight).length,
    );
  const moves = await wander(page);
  const percentile = (share) => moves[Math.ceil(share * moves.length) - 1];
  console.log(`Chromium ${browser.version()}, ${SCREEN.width} × ${SCREEN.height}, ${lanes} lanes`);
  judge(
    "first picture, slowest",
    Math.max(...openings),
    TARGETS.firstPictureMs,
    "ms",
    ` (${openings.map(Math.round).join(", ")})`,
  );
  judge(
    "pan or zoom, 95th percentile",
    percentile(0.95),
    TARGETS.moveMs,
    "ms",
    ` (median ${percentile(0.5).toFixed(0)}, slowest ${percentile(1).toFixed(0)})`,
  );
  const { peak, code } = await rendererMib(browser);
  judge(
    "the tab's peak resident memory",
    peak,
    TARGETS.tabMib,
    "MiB",
    ` (${code.toFixed(0)} is Chromium's code)`,
  );
} finally {
  await browser.close();
}
