import { type Fields, textIn } from "../api/tables";
import { type Child, h } from "../dom";
import { duration, percent, printable } from "../format";
import { type Settings, href } from "../route";
import { icon } from "../widgets/icons";
import { lanesOf, longest, reportWindow, stretch } from "../widgets/links";
import { withCode } from "../widgets/states";
import type { Reports } from "./reports";

const START_UP_WORTH_A_LINE = 0.03;

export interface StartUp {
  duration_ns: number;
  share: number;
}

export interface Finding {
  rule: string;
  saving_ns: number;
  share: number;
  evidence: string;
  fix: string;
  rank: number | null;
  ranks: number;
  job_ranks: number;
  start_ns: number | null;
}

// A finding has a start and no end. These are made of many short things, which need a closer look.
const CLOSE_UPS: Record<string, number> = {
  tiny_kernels: 200e3,
  launch_bound: 2e6,
  small_grids: 2e6,
};

function placeOf(session: string, { rule, saving_ns, share, rank, start_ns }: Finding): Settings {
  if (start_ns === null && rule === "exposed_communication")
    return longest(session, "kernel", { category: "communication", rank });
  if (start_ns === null || rule === "memory_leak") return lanesOf(session, { rank });
  const span = saving_ns / share;
  return stretch(session, start_ns, Math.min(CLOSE_UPS[rule] ?? saving_ns, span / 8), { rank });
}

/** A fix may name a section of the CLI's report, which here is a table. */
function withLinks(reports: Reports, fix: string): Child {
  const session = reports.session.id;
  return printable(fix)
    .split(/(--section \w+)/)
    .map((part) => {
      const section = reports.sections.find(({ name }) => part === `--section ${name}`);
      return section
        ? h(
            "a",
            { href: href("overview", { session, ...reportWindow(), section: section.name }) },
            `The ${section.title} table`,
          )
        : withCode(part);
    });
}

function stakeOf({ rule, saving_ns, share }: Finding): HTMLElement {
  if (rule === "memory_leak") return h("div", { class: "saving" }, h("strong", {}, "Memory grows"));
  return h(
    "div",
    {
      class: "saving",
      title: "The most that the fix can win. Findings may claim the same time.",
    },
    h("span", { class: "muted" }, "Up to"),
    h("strong", {}, duration(saving_ns)),
    h("span", { class: "muted" }, `${percent(share, 0)} of the time`),
  );
}

function item(reports: Reports, finding: Finding): HTMLElement {
  const session = reports.session.id;
  const { rule, evidence, fix, rank, ranks } = finding;
  return h(
    "li",
    {},
    stakeOf(finding),
    h(
      "div",
      {},
      h("p", {}, printable(evidence)),
      h("p", { class: "muted" }, withLinks(reports, fix)),
      h(
        "p",
        { class: "row" },
        h(
          "a",
          { href: href("timeline", placeOf(session, finding)), "data-key": rule },
          icon("timeline"),
          " Show on the timeline",
        ),
        h("code", { class: "muted" }, rule),
        rank !== null &&
          (ranks > 1 || (finding.job_ranks > 1 && rule !== "straggler")) &&
          h(
            "span",
            { class: "muted" },
            `on rank ${rank}${ranks > 1 ? `, the worst of ${ranks}` : ""}`,
          ),
      ),
    ),
  );
}

export function findingList(reports: Reports, findings: readonly Finding[]): HTMLElement {
  return h(
    "ol",
    { class: "findings" },
    findings.map((finding) => item(reports, finding)),
  );
}

/** The longest start-up, which comes first. */
export function startUpLine([longest]: readonly StartUp[]): Child {
  if (longest === undefined || longest.share < START_UP_WORTH_A_LINE) return null;
  const taken = `${duration(longest.duration_ns)} (${percent(longest.share, 0)})`;
  return h(
    "p",
    { class: "muted" },
    `Start-up before the first step took ${taken}. Advice leaves it out.`,
  );
}

/** A hang, as one of the session's notes. */
export function hangNote(hang: Fields): Fields {
  const sentences = [
    `Collective ${hang.collective} (${hang.operation}) never finished. Waiting in it: ${hang.waiting}.`,
    textIn(hang, "missing") && `Never reached it: ${hang.missing}.`,
    textIn(hang, "not_recorded") && `Not recorded: ${hang.not_recorded}.`,
    "This is inferred from the order of each rank's communication kernels.",
  ];
  return { severity: "error", code: "hang", message: sentences.filter(Boolean).join(" ") };
}
