// The top of the overview, against `kernwire report`, on every real trace.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { Tab, kernwire, launch } from "./browser.mjs";

const { CORPUS } = process.env;
const traces = ["kineto", "nsys", "nvprof", "serving"].flatMap((folder) =>
  readdirSync(`${CORPUS}/${folder}`)
    .filter((name) => /\.(gz|json|sqlite|nvvp)$/.test(name) && !name.includes("truth"))
    .map((name) => [`${folder}/${name}`]),
);
traces.push(["nvprof/gpu-trace-cublas.csv"]);
traces.push([0, 1].map((rank) => `kineto/sampled-nccl-rank${rank}.json.gz`));

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;

const STAKE = /\d\. (Memory grows|Up to [^(]+\(\d+%\))( on rank [^[]+)? \[(\w+)\]: (.*?) Fix: /g;

function findingsOnPage() {
  return page.locator(".findings li").evaluateAll((items) =>
    items.map((item) => {
      const text = (selector) => item.querySelector(selector)?.textContent ?? "";
      const [saving, share] = [text(".saving strong"), text(".saving :last-child").split(" ")[0]];
      const stake = saving === "Memory grows" ? saving : `Up to ${saving} (${share})`;
      return [stake, text(".row > span"), text(".row > code"), text("p").replace(/\s+/g, " ")];
    }),
  );
}

test("findings, shares of time and step times are the CLI's", async () => {
  let findings = 0;
  for (const files of traces) {
    const session = kernwire("import", ...files.map((file) => `${CORPUS}/${file}`));
    const report = kernwire("report", session).replace(/\s+/g, " ");
    await tab.go("overview", { session });
    const printed = [...report.matchAll(STAKE)].map((found) =>
      found.slice(1).map((part = "") => part.trim()),
    );
    assert.deepEqual([files, await findingsOnPage()], [files, printed]);
    findings += printed.length;

    const text = (await tab.text()).replace(/\s+/g, " ");
    const bars = await page
      .locator(".bar")
      .evaluateAll((bars) => bars.map((bar) => bar.ariaLabel).join("; "));
    for (const [, part, share] of report.matchAll(/[█▓▒░] ([a-z]+) ([\d.]*[1-9][\d.]*%)/g)) {
      const inLegendOrBar = new RegExp(`${part}( |: [^;]*, )${share}`, "i");
      assert.match(`${text} ${bars}`, inLegendOrBar, files[0]);
    }
    const [, median] = /steps of '.*?: median (.*?), from/.exec(report) ?? [];
    assert.deepEqual(await page.locator(".steps strong").allTextContents(), median ? [median] : []);
    const [startUp] = /Start-up before .*? out\./.exec(report) ?? [""];
    assert.ok(text.includes(startUp), startUp);
  }
  assert.ok(findings > traces.length);
});
