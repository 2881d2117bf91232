// Numbers as the CLI prints them, in common/values/units.cc and cli/print/column_style.cc.
// tests/e2e/page/figures.mjs holds the two equal.

type Units = readonly (readonly [name: string, size: number])[];

const TIMES: Units = [
  ["ns", 1],
  ["µs", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
];
const SIZES: Units = [
  ["B", 1],
  ["KiB", 2 ** 10],
  ["MiB", 2 ** 20],
  ["GiB", 2 ** 30],
  ["TiB", 2 ** 40],
];
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const LARGEST_WHOLE = 1e18;

/** As printf rounds: a value that is exactly half way goes to the even digit. toFixed goes up. */
export function fixed(value: number, decimals: number): string {
  const text = value.toFixed(decimals);
  const isHalfWay = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const last = Number(text.at(-1));
  return isHalfWay && last % 2 === 1 ? `${text.slice(0, -1)}${last - 1}` : text;
}

/** As printf's %g. */
export function significant(value: number, digits: number): string {
  const [mantissa, exponent] = value.toExponential(digits - 1).split("e") as [string, string];
  const power = Number(exponent);
  if (power >= -4 && power < digits) return String(Number(fixed(value, digits - 1 - power)));
  return `${Number(mantissa)}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
}

function unitOf(value: number, units: Units): readonly [string, number] {
  return units.filter(([, size], index) => !index || Math.abs(value) >= size * 0.9995).at(-1)!;
}

function quantity(value: number, units: Units): string {
  const whole = Math.sign(value) * Math.round(Math.abs(value));
  const [name, size] = unitOf(whole, units);
  const scaled = Math.abs(whole / size);
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${fixed(whole / size, decimals)} ${name}`;
}

export function duration(ns: number): string {
  if (ns < 600e9) return quantity(ns, TIMES);
  const seconds = Math.floor(ns / 1e9);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A time with just enough digits to tell it from one `step` later, in the unit of `largest`. */
export function instant(ns: number, step = 1, largest = ns): string {
  const [name, size] = unitOf(largest, TIMES);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, step)) - 1e-9));
  const digits = (ns / size).toFixed(decimals);
  return `${digits.replace(/\.\d+/, (part) => part.replace(/\d{3}(?=\d)/g, "$&\u2009"))} ${name}`;
}

export function size(bytes: number): string {
  return quantity(bytes, SIZES);
}

export function bandwidth(bytesPerSecond: number): string {
  return `${size(bytesPerSecond)}/s`;
}

/** "15.3 T". */
export function withPrefix(value: number): string {
  let step = 0;
  for (; value >= 999.5 && step < 6; step++) value /= 1000;
  return `${significant(value, 3)} ${" kMGTPE"[step]}`.trim();
}

export function count(value: number): string {
  return WHOLE.format(value);
}

export function real(value: number): string {
  const size = Math.abs(value);
  return size >= 1000 && size < LARGEST_WHOLE ? count(value) : significant(value, 4);
}

export function counted(value: number, singular: string, plural = `${singular}s`): string {
  return `${count(value)} ${value === 1 ? singular : plural}`;
}

export function percent(share: number, decimals = 1): string {
  return `${fixed(100 * share, decimals)}%`;
}

export function date(epochNs: number): string {
  return new Date(epochNs / 1e6).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
}

/** A name at the start, as of a file, keeps its case. */
export function sentence(text: string): string {
  return text.replace(/^[a-z](?=[a-z']*([ ,]|$))/, (letter) => letter.toUpperCase());
}

/** Shows control and direction characters as escapes, so that a name can't hide or reorder text. */
export function printable(text: string): string {
  return text.replace(
    /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
