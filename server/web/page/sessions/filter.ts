// Which sessions the list shows, by the URL's `search`, `state`, `host` and `tag`.
import type { Session } from "../api/sessions";
import { printable, sentence } from "../format";
import type { Route } from "../route";
import { type Option, choice } from "../widgets/controls";

export function tagsOf(session: Session): string[] {
  return Object.entries(session.tags)
    .map(([key, value]) => `${key}=${value}`)
    .sort();
}

const FACETS: Record<string, (session: Session) => string[]> = {
  state: (session) => [session.state],
  host: (session) => session.hosts.filter(Boolean),
  tag: tagsOf,
};

export function matching(sessions: readonly Session[], route: Route): Session[] {
  const words = route.get("search").toLowerCase().split(/\s+/);
  const facets = Object.entries(FACETS).filter(([name]) => route.get(name));
  return sessions.filter((session) => {
    const { id, name, command, owner, job, hosts } = session;
    const text = [id, name, command, owner, job, ...hosts, ...tagsOf(session)]
      .join("\n")
      .toLowerCase();
    return (
      words.every((word) => text.includes(word)) &&
      facets.every(([name, values]) => values(session).includes(route.get(name)))
    );
  });
}

export function facetChoices(
  sessions: readonly Session[],
  route: Route,
  changed: () => void,
): HTMLElement[] {
  return Object.entries(FACETS).map(([name, values]) => {
    const options = [...new Set(sessions.flatMap(values))]
      .sort()
      .map((value): Option => [value, printable(value)]);
    return choice(sentence(name), [["", `Any ${name}`], ...options], route.get(name), (value) => {
      route.set({ [name]: value });
      changed();
    });
  });
}
