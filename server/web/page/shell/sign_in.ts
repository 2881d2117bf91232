// Trades the one-time code in a link, or a pasted token, for the page's own token.
import { ApiError, call, storeToken, storedToken } from "../api/http";
import type { Identity } from "../api/sessions";
import { fill, h } from "../dom";
import { href } from "../route";
import { code, failure, loading } from "../widgets/states";

async function exchange(proof: { code: string } | { token: string }): Promise<void> {
  storeToken((await call<{ token: string }>("SignIn", proof)).token);
}

export function hasLinkCode(): boolean {
  return location.hash.startsWith("#code=");
}

/** Takes the code out of the address, so that it is in no link that is shared. */
async function useLink(): Promise<void> {
  const link = new URLSearchParams(location.hash.slice(1));
  const session = link.get("session");
  history.replaceState(null, "", session ? href("overview", { session }) : href("sessions"));
  await exchange({ code: link.get("code") ?? "" });
}

function usePasted(text: string): Promise<void> {
  const code = /#code=([^&\s]+)/.exec(text)?.[1];
  return exchange(code ? { code } : { token: text.trim() });
}

/** Resolves when something was pasted, or a link was opened here or in another tab. */
function ask(root: HTMLElement, problem: unknown): Promise<string | null> {
  const done = new AbortController();
  const answer = new Promise<string | null>((resolve) => {
    const retry = () => resolve(null);
    addEventListener("storage", retry, { signal: done.signal });
    addEventListener("hashchange", retry, { signal: done.signal });
    const input = h("input", {
      type: "password",
      class: "grow",
      "aria-label": "Link or token",
      placeholder: "Link or token",
      required: true,
      autocomplete: "off",
    });
    const onsubmit = (event: Event) => {
      event.preventDefault();
      resolve(input.value);
    };
    const isOffline = problem instanceof ApiError && problem.code === "unavailable";
    fill(
      root,
      h(
        "main",
        { class: "card sign-in" },
        h(
          "h1",
          { class: "row" },
          h("img", { src: "icon.svg", alt: "", width: 28, height: 28 }),
          "Sign in to Kernwire",
        ),
        problem !== undefined && failure(problem, isOffline ? retry : undefined),
        h(
          "p",
          {},
          "Run ",
          code("kernwire ui"),
          " and open the link that it prints, or paste it here to keep this view. A shared collector also takes your token.",
        ),
        h("form", { class: "row", onsubmit }, input, h("button", { class: "primary" }, "Sign in")),
      ),
    );
    input.focus();
  });
  return answer.finally(() => done.abort());
}

export async function signIn(root: HTMLElement): Promise<Identity> {
  for (let pasted: string | null = null; ; ) {
    let problem: unknown;
    fill(root, loading("Signing in"));
    try {
      if (pasted !== null) await usePasted(pasted);
      else if (hasLinkCode()) await useLink();
    } catch (error) {
      problem = error;
    }
    try {
      if (storedToken()) return await call<Identity>("WhoAmI", {});
    } catch (error) {
      problem ??= error;
    }
    pasted = await ask(root, problem);
  }
}
