// The timeline keeps the user's place: in a copied link, after a jump, and under the panel.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Tab, eventually, launch } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";
import { importRanks, onStream, onThread } from "./timeline_traces.mjs";

const STREAMS = Array.from({ length: 40 }, (_, index) => index + 1);
const graph = importRanks("graph", [
  onThread("cpu_op", "replay", 0, 100),
  onThread("cuda_runtime", "cudaGraphLaunch", 10, 50, { correlation: 1 }),
  ...Array.from({ length: 1500 }, (_, node) =>
    onStream("kernel", `node${node}`, 200 + 10 * node, 8, { correlation: 1 }),
  ),
]);
const tall = importRanks("tall", [
  onThread("cpu_op", "all", 0, 1000),
  ...STREAMS.map((stream) => onStream("kernel", `on${stream}`, 400, 100, { stream })),
]);

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);
const selectedName = async () => (await canvas.selected())[0];
const counts = () => page.locator(".panel-title [role=tab]").allTextContents();

/** Opens the address afresh, as a colleague would. */
async function openCopy(hasSettled) {
  const settings = await eventually(async () => {
    const settings = await tab.settings();
    assert.ok(hasSettled(settings));
    return settings;
  });
  await tab.go("timeline", settings);
}

test("L twice returns to the same kernel of a graph, whose launch counts all its work", async () => {
  await tab.go("timeline", { session: graph, longest: "node1200" });
  await tab.press("l");
  assert.match(await tab.text(".related"), /Launched 1,500 operations[^]*and 1,480 more/);
  await tab.press("l");
  assert.equal(await selectedName(), "node1200");
});

test("Back undoes each jump, and then leaves the timeline", async () => {
  await tab.go("sessions");
  await page.evaluate(
    (hash) => (location.hash = hash),
    `#/timeline?session=${graph}&longest=node7`,
  );
  await canvas.selected();
  const length = await tab.text(".length");
  await tab.click("button", "replay");
  await tab.press("f");
  assert.equal(await selectedName(), "replay");
  await tab.click("button", "Back to node7");
  await eventually(async () => assert.equal(await selectedName(), "node7"));
  assert.equal(await tab.text(".length"), length);
  await tab.press("l");
  await page.goBack();
  await eventually(async () => assert.equal(await selectedName(), "node7"));
  await page.goForward();
  await eventually(async () => assert.equal(await selectedName(), "cudaGraphLaunch"));
  await page.goBack();
  await page.goBack();
  await page.locator("main[data-page=sessions]").waitFor();
});

test("a double click zooms to an event that the panel then covers", async () => {
  await canvas.show(tall, 0, 1000e3);
  const plot = await canvas.bounds();
  const lanes = await page.locator(".label.lane").all();
  const boxes = await Promise.all(lanes.map((lane) => lane.boundingBox()));
  const stream = boxes.findLastIndex(({ y, height }) => y + height < plot.y + plot.height) + 1;
  await page.mouse.dblclick(...(await canvas.point(450e3, `Stream ${stream}`)));
  assert.equal(await selectedName(), `on${stream}`);
  assert.equal((await canvas.moved()).length, 200e3);
});

test("a link shows its selection in a smaller window", async () => {
  await canvas.show(tall, 0, 1000e3);
  await page.mouse.click(...(await canvas.point(450e3, "Stream 14")));
  await page.setViewportSize({ width: 900, height: 520 });
  await openCopy(({ at }) => at);
  const [plot, lane] = [await canvas.bounds(), await canvas.laneBounds("Stream 14")];
  await page.setViewportSize({ width: 1280, height: 800 });
  assert.ok(lane.y >= plot.y && lane.y + lane.height <= plot.y + plot.height);
});

test("an area keeps its lanes after a fold or a filter", async () => {
  const changes = [
    [() => page.locator(".label.gpu").click(), ({ toggled }) => toggled],
    [() => page.getByLabel("Lanes").selectOption("threads"), ({ lanes }) => lanes],
  ];
  for (const [change, isInAddress] of changes) {
    await canvas.show(tall, 0, 1000e3);
    await canvas.drag(await canvas.point(600e3, "Stream 5"), await canvas.point(300e3, "Stream 3"));
    assert.deepEqual(await counts(), ["GPU work (3)"]);
    await change();
    await openCopy(isInAddress);
    assert.deepEqual(await counts(), ["GPU work (3)"]);
  }
});

test("a second click on Summarise gives the same counts", async () => {
  await tab.go("timeline", { session: tall });
  await tab.click("button", "Summarise");
  const first = await counts();
  assert.match(first[0], /GPU work \(2\d\)/);
  await tab.click("button", "Summarise");
  assert.deepEqual(await counts(), first);
});
