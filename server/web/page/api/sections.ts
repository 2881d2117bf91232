// What each report section's header says. The collector reads the headers.
import { call } from "./http";

export interface SectionColumn {
  name: string;
  unit: string;
  heading: string;
  /** It is left out if no row has a value. */
  is_optional: boolean;
}

export interface Section {
  name: string;
  title: string;
  answers: string;
  /** Why it may have no rows. */
  empty: string;
  offered: boolean;
  /** None for all. */
  columns: SectionColumn[];
  /** How a row is found on the timeline, and then the columns that this takes. */
  timeline: string[];
}

let known: readonly Section[] | undefined;

/** Those that are offered come first. */
export async function listSections(signal: AbortSignal): Promise<readonly Section[]> {
  return (known ??= (await call<{ sections: Section[] }>("ListSections", {}, signal)).sections);
}
