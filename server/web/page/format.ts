// Numbers as the CLI prints them.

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
const SIGNIFICANT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });

function unitOf(value: number, units: Units): readonly [string, number] {
  return units.filter(([, size], index) => !index || Math.abs(value) >= size * 0.9995).at(-1)!;
}

function quantity(value: number, units: Units): string {
  const [name, size] = unitOf(value, units);
  const scaled = Math.abs(value / size);
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${(value / size).toFixed(decimals)} ${name}`;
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

export function count(value: number): string {
  return WHOLE.format(value);
}

export function real(value: number): string {
  return Math.abs(value) >= 1000 ? count(value) : SIGNIFICANT.format(value);
}

export function counted(value: number, singular: string, plural = `${singular}s`): string {
  return `${count(value)} ${value === 1 ? singular : plural}`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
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
