// The list, the overview and the timeline of one run, all open at once behind a proxy that fails.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { connect, createServer as createRelay } from "node:net";
import { after, test } from "node:test";
import {
  BUILD,
  KERNWIRE,
  Tab,
  eventually,
  json,
  kernwire,
  launch,
  oneTimeLink,
} from "./browser.mjs";

const STEPS = "work:1 wait:1 work:2 wait:2 work:4 wait:3 work:8";
const allow = (step) => writeFileSync(String(step), "");

const link = new URL(oneTimeLink());
/** Answers in the collector's place while it is set. */
let fault;
const proxy = createServer((request, response) => {
  if (fault) return fault(response);
  const { method, headers, url } = request;
  const onward = forward(link.origin + url, { method, headers, agent: false }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  );
  request.pipe(onward.on("error", () => response.destroy()));
});
await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
const hub = `http://127.0.0.1:${proxy.address().port}/`;

/** The network between the program's host and the collector. */
const network = { isCut: false, sockets: [] };
const relay = createRelay((near) => {
  if (network.isCut) return near.destroy();
  const far = connect(Number(process.env.KERNWIRE_SERVER.split(":")[1]), "127.0.0.1");
  for (const end of [near, far]) network.sockets.push(end.on("error", () => {}).unref());
  near.pipe(far).pipe(near);
});
await once(relay.listen(0, "127.0.0.1").unref(), "listening");

const env = { ...process.env, KERNWIRE_SERVER: `127.0.0.1:${relay.address().port}` };
const program = [`${BUILD}/tests/programs/steps`, ...STEPS.split(" ")];
const ended = once(spawn(KERNWIRE, ["run", "--", ...program], { env, stdio: "ignore" }), "exit");
const browser = await launch();
after(async () => {
  network.isCut = false;
  [1, 2, 3].forEach(allow);
  await Promise.all([ended, browser.close()]);
  proxy.closeAllConnections();
});
const list = await Tab.open(browser, hub + link.hash);
const { clock } = list.page.context();
const session = await eventually(() => json("sessions")[0].session);
await clock.install();
const overview = await list.another(`${hub}#/overview?session=${session}`);
const timeline = await list.another(`${hub}#/timeline?session=${session}`);
const tabs = [list, overview, timeline];

async function allShow(state, kernels) {
  const stateIn = (tab) => tab.text("header .badge");
  await eventually(async () => {
    const [row] = await list.table("Sessions");
    const [table] = await overview.table("Kernels");
    await timeline.press("0", "v");
    const [summary] = await timeline.table("Summary");
    assert.deepEqual(
      [row.State, await stateIn(overview), await stateIn(timeline)],
      Array(3).fill(state),
    );
    assert.deepEqual(
      [row.Kernels, (await overview.facts()).Kernels, table.Count, summary.Count],
      Array(4).fill(String(kernels)),
    );
    for (const tab of tabs) assert.equal(await tab.page.getByRole("alert").count(), 0);
  });
}

function allWarn(pattern, within = tabs) {
  return eventually(async () => {
    for (const tab of within) assert.match(await tab.text(".banner:visible"), pattern);
  });
}

test("a run that was interrupted goes on, also on a page that was opened meanwhile", async () => {
  await allShow("running", 1);
  network.isCut = true;
  for (const socket of network.sockets) socket.destroy();
  allow(1);
  for (const tab of tabs)
    await tab.page.locator(".badge", { hasText: "interrupted" }).waitFor({ timeout: 30_000 });
  await overview.page.reload();
  await allShow("interrupted", 1);
  network.isCut = false;
  await allShow("running", 3);
});

test("a network that swallows calls for an hour is named, and then forgotten", async () => {
  let swallowed = 0;
  fault = () => swallowed++;
  await eventually(() => assert.ok(swallowed >= 4));
  await eventually(async () => {
    await clock.fastForward("01:00:00");
    for (const tab of tabs) assert.ok(await tab.page.locator(".banner").isVisible());
  });
  await allWarn(/out of date.*can't be reached/);
  allow(2);
  fault = undefined;
  await clock.fastForward(10_000);
  await allShow("running", 7);
});

test("a run that ends behind a proxy's 502 is shown as ended, and what failed loads again", async () => {
  let answers = 0;
  fault = (response) =>
    response.writeHead(502).end(answers++ % 2 ? "<h1>Bad Gateway</h1>" : '{"error": "no host"}');
  await allWarn(/out of date.*HTTP 502/);
  await overview.click("link", "SQL");
  await overview.click("link", "Overview");
  assert.match(await overview.text(".failure"), /HTTP 502/);
  allow(3);
  await ended;
  fault = undefined;
  await allShow("finished", 15);
});

test("a session that is removed says so", async () => {
  kernwire("rm", session);
  await allWarn(/has been removed/, [overview, timeline]);
  for (const tab of [overview, timeline]) assert.equal(await tab.text("header .badge"), "removed");
  await list.page.getByText("No sessions yet").waitFor();
  await overview.click("link", "List the sessions");
  assert.equal(await overview.page.getByRole("alert").count(), 0);
});
