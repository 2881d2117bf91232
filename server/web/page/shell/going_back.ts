// Puts the user back where they were, when they return to an entry of the history.
import { type Place, placeIn, returnTo } from "../place";
import { recall, remember } from "../visit";

const PLACE = "place";

/** Whether the user has been on this entry of the history before. */
export function isReturn(): boolean {
  return recall(PLACE) !== undefined;
}

/** Call it once the page has begun to load. Call the result just before the page is left. */
export function restorePlace(main: HTMLElement, signal: AbortSignal): () => void {
  const place = recall<Place>(PLACE);
  const isLoading = () => !!main.querySelector(".loading, [aria-busy=true]");
  // Parts of a page load one by one, and each may move the others.
  const observer = new MutationObserver(() => {
    returnTo(main, place!);
    if (!isLoading()) stop();
  });
  const stop = () => observer.disconnect();
  main.scrollTo(0, 0);
  if (place)
    observer.observe(main, { childList: true, subtree: true, attributeFilter: ["aria-busy"] });
  signal.addEventListener("abort", stop);
  for (const type of ["wheel", "pointerdown", "keydown"])
    main.addEventListener(type, stop, { signal, once: true, passive: true });
  return () => {
    if (!place || !isLoading()) remember(PLACE, placeIn(main));
  };
}
