// Finding events on the timeline by name.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Tab, eventually, launch } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";
import { PLAIN, VECTORIZED, importRanks, onStream, onThread } from "./timeline_traces.mjs";

// The first half has one kernel, and the second half the other.
const starts = Array.from({ length: 12 }, (_, index) => 100 * index);
const session = importRanks("search", [
  onThread("cpu_op", "calls AddFunctor", 0, 1200),
  ...starts.map((start) => onStream("kernel", start < 600 ? PLAIN : VECTORIZED, start, 90)),
]);

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);
const status = () => tab.text(".finder [role=status]");
const litHalves = async () => (await canvas.ink("Stream 7", 2)).map((ink) => ink > 0.3);

async function search(text, settings) {
  await canvas.show(session, 0, 1200e3, settings);
  await page.getByLabel("Find by name").fill(text);
  await tab.settle();
}

test("a template's argument lights its kernels, and they are counted", async () => {
  await search("addfunctor");
  assert.deepEqual(await litHalves(), [false, true]);
  assert.equal(await status(), "7 matches");
});

test("a search keeps to the lanes that are shown", async () => {
  await search("addfunctor", { lanes: "gpus" });
  assert.equal(await status(), "6 matches");
  await tab.press("Enter");
  assert.deepEqual(await canvas.selected(), ["vectorized_elementwise_kernel", 0, 600]);
  assert.equal(await page.getByLabel("Lanes").inputValue(), "gpus");
  await page.getByLabel("Find by name").fill("calls");
  await tab.settle();
  assert.equal(await status(), "No match on these lanes");
});

test("each of several quick Enters goes one match further, and Back undoes them all", async () => {
  await search("vectorized");
  for (let press = 0; press < 4; press++) await page.keyboard.press("Enter");
  assert.equal((await canvas.selected())[2], 900);
  await page.goBack();
  await eventually(async () => assert.ok(await page.locator(".panel").isHidden()));
  assert.equal(await page.getByLabel("Find by name").inputValue(), "vectorized");
});

test("a name that is picked out in a summary matches no longer name", async () => {
  await canvas.show(session, 0, 1200e3);
  await tab.press("v");
  await page.getByRole("button", { name: /^elementwise_kernel/ }).click();
  await tab.settle();
  assert.deepEqual(await litHalves(), [true, false]);
  assert.equal(await status(), "6 matches");
  await tab.click("button", "Previous match");
  assert.deepEqual(await canvas.selected(), ["elementwise_kernel", 0, 500]);
  await page.reload();
  await page.locator(".panel .facts").waitFor();
  await tab.settle();
  assert.deepEqual(await litHalves(), [true, false]);
});
