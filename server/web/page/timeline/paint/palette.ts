// Kernels are blue, communication orange and copies green, as on the overview. Within a kind,
// colour only parts neighbours. Ranges follow Paul Tol's light scheme, for colour-blind readers.
import type { Category, Name } from "../../api/timeline";
import { isDark } from "../../theme";

export interface Colour {
  fill: string;
  text: string;
}

const onDark = (fill: string): Colour => ({ fill, text: "#ffffff" });
const onLight = (fill: string): Colour => ({ fill, text: "#10151c" });

/** The first of each is for density, where a colour for each name would only be noise. */
const COLOURS: Record<Category, Colour[]> = {
  kernel: [
    onDark("#1478b8"),
    onLight("#56b4e9"),
    onDark("#3d5fb5"),
    onLight("#35a0dc"),
    onLight("#7fa0e8"),
  ],
  communication: [onLight("#e69f00"), onLight("#f2bb45")],
  memcpy: [onLight("#2fbf96")],
  memset: [onLight("#8fdcc4")],
  sync: [onLight("#cc79a7")],
  api: [onLight("#8f9bad"), onLight("#b3bccb"), onDark("#667285")],
  range: [
    "#9d9fd6",
    "#ee8866",
    "#eedd88",
    "#ffaabb",
    "#99ddff",
    "#6cc9ae",
    "#bbcc33",
    "#77aadd",
  ].map(onLight),
  mark: [onDark("#d55e00")],
};

export function densityColour(category: Category): string {
  return COLOURS[category === "memset" ? "memcpy" : category][0]!.fill;
}

const colours = new WeakMap<Name, Colour>();

/** Digits are left out, so that `step 7` looks like `step 8`. */
export function colourOf(name: Name): Colour {
  let colour = colours.get(name);
  if (colour) return colour;
  let hash = 7;
  for (const letter of name.text.slice(0, 200).replace(/\d/g, ""))
    hash = (hash * 31 + letter.charCodeAt(0)) % 1_000_003;
  colour = COLOURS[name.category][hash % COLOURS[name.category].length]!;
  colours.set(name, colour);
  return colour;
}

const STYLES = [
  "surface",
  "page",
  "raised",
  "line",
  "faint-line",
  "text",
  "muted",
  "accent",
  "on-accent",
  "bad",
  "compute",
  "sans",
] as const;
export type Theme = Record<(typeof STYLES)[number], string>;

const themes = new Map<boolean, Theme>();

/** The page's own colours. */
export function theme(): Theme {
  if (!themes.has(isDark())) {
    const style = getComputedStyle(document.documentElement);
    themes.set(
      isDark(),
      Object.fromEntries(
        STYLES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]),
      ) as Theme,
    );
  }
  return themes.get(isDark())!;
}
