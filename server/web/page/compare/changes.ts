// The columns of a comparison.
import { type Fields, numberIn, textIn } from "../api/tables";
import { type Child, h, percentage } from "../dom";
import { percent } from "../format";
import { formatValue, numeric, text, wide } from "../widgets/columns";
import { badge } from "../widgets/controls";
import { longest, timelineLink } from "../widgets/links";
import type { Column } from "../widgets/table";

/** The change at which a bar is full. */
const FULL_SCALE = 0.5;

/** A bar from the middle, left for faster, over a band as wide as the noise. */
function changeCell(row: Fields, hasSteps: boolean): Child {
  if (typeof row.change !== "number") return "–";
  const half = (value: number) => Math.min(1, Math.abs(value) / FULL_SCALE) / 2;
  const [length, noise] = [half(row.change), half(numberIn(row, "noise"))];
  return h(
    "span",
    { class: "share" },
    `${row.change >= 0 ? "+" : ""}${percent(row.change)}`,
    // Beside times per step, a change would be taken for theirs.
    hasSteps && row.per === "call" && " per call",
    h(
      "span",
      { class: "change", "data-word": row.verdict },
      h("span", {
        class: "noise",
        style: { left: percentage(0.5 - noise), width: percentage(2 * noise) },
      }),
      h("span", {
        class: "amount",
        style: { left: percentage(row.change < 0 ? 0.5 - length : 0.5), width: percentage(length) },
      }),
    ),
  );
}

function noiseText({ noise }: Fields): string {
  if (typeof noise !== "number") return "–";
  return noise > 9.99 ? ">999%" : `±${percent(noise)}`;
}

function judgement(hasSteps: boolean): Column<Fields>[] {
  return [
    {
      key: "verdict",
      title: "Verdict",
      value: (row) => row.verdict,
      cell: (row) => badge(textIn(row, "verdict")),
    },
    { ...numeric("change"), cell: (row) => changeCell(row, hasSteps) },
    { ...numeric("noise"), cell: noiseText },
  ];
}

/** Sorts by the difference. */
function fromTo(key: string, title: string): Column<Fields> {
  const side = (row: Fields, prefix: string) =>
    formatValue(key, row[`${prefix}_calls`] === 0 ? null : row[`${prefix}_${key}`]);
  const isKnown = (row: Fields) => key !== "step_ns" || row.base_step_ns !== null;
  return {
    key,
    title,
    style: "numeric",
    value: (row) =>
      isKnown(row) ? numberIn(row, `new_${key}`) - numberIn(row, `base_${key}`) : null,
    cell: (row) =>
      isKnown(row)
        ? [h("span", { class: "muted" }, `${side(row, "base")} → `), side(row, "new")]
        : "–",
  };
}

export function totalColumns(): Column<Fields>[] {
  return [
    text("name", "Total"),
    ...judgement(false),
    numeric("base_ns"),
    numeric("new_ns"),
    wide("per", "Per"),
  ];
}

export function changeColumns(
  table: string,
  rows: readonly Fields[],
  verdict: Fields,
): Column<Fields>[] {
  const names =
    table === "kernels"
      ? [wide("label", "Kernel", "name")]
      : [
          wide("name", "Range"),
          {
            ...text("measure", "Time"),
            cell: (row: Fields) => (row.measure === "gpu" ? "GPU" : "host"),
          },
        ];
  const hasSteps = rows.some((row) => row.base_step_ns !== null);
  const link = (row: Fields) => {
    const session = textIn(verdict, row.new_calls === 0 ? "base_session" : "new_session");
    return timelineLink(
      "Show on the timeline",
      longest(session, table === "kernels" ? "kernel" : "range", { name: row.name }),
    );
  };
  return [
    ...names,
    ...judgement(hasSteps),
    ...(hasSteps ? [fromTo("step_ns", "Per step")] : []),
    fromTo("call_ns", "Per call"),
    fromTo("calls", "Calls"),
    { key: "timeline", title: "", style: "tight", cell: link },
  ];
}
