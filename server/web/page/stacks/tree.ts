// Joins the rows of the sections gpu_stacks and cpu_stacks into a tree of calls.
import { type Fields, numberIn } from "../api/tables";
import { type Frame, lastPart } from "./frames";

export interface Call {
  /** It depends only on the frames above, so a link to a call lasts while the session grows. */
  id: string;
  frame: Frame;
  language: string;
  parent?: Call;
  children: Map<string, Call>;
  /** With that of its children. `base` is the other session's, in a comparison. */
  value: number;
  base: number;
}

type StoredFrame = [string | null, string | null, number | null, string | null, string | null];

function remark(text: string): StoredFrame {
  return [`[${text}]`, null, null, null, null];
}

function framesOf({ frames, state }: Fields): StoredFrame[] {
  const own: StoredFrame[] = frames ? JSON.parse(String(frames)) : [remark("no stack")];
  return state && state !== "running" ? [...own, remark(String(state))] : own;
}

/** FNV-1a, twice over, since a tree may have a million calls. */
function hash(text: string): string {
  let [low, high] = [0x811c9dc5, 0x01000193];
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ text.charCodeAt(index), 0x5bd1e995) ^ (high >>> 15);
  }
  return (low >>> 0).toString(36) + (high >>> 0).toString(36);
}

function callOf(id: string, stored: StoredFrame, parent?: Call): Call {
  const [name, file, line, library, language] = stored;
  const frame = { function: name, file, line, library };
  return { id, frame, language: language ?? "", parent, children: new Map(), value: 0, base: 0 };
}

export class Tree {
  readonly root = callOf("", ["all", null, null, null, null]);
  private readonly calls = new Map<string, Call>();

  /** An edit moves lines, and another machine has other folders. So a comparison ignores both. */
  constructor(readonly isComparison: boolean) {}

  add(rows: readonly Fields[], column: string, side: "value" | "base", scale = 1): void {
    for (const row of rows) {
      const weight = numberIn(row, column) * scale;
      let call = this.root;
      call[side] += weight;
      for (const frame of framesOf(row)) (call = this.childOf(call, frame))[side] += weight;
    }
  }

  find(id: string): Call | undefined {
    return this.calls.get(id);
  }

  private childOf(parent: Call, stored: StoredFrame): Call {
    const [name, file, , library, language] = stored;
    const kept: StoredFrame = this.isComparison
      ? [name, file && lastPart(file), null, library && lastPart(library), language]
      : stored;
    const key = JSON.stringify(kept);
    let child = parent.children.get(key);
    if (!child) {
      child = callOf(hash(parent.id + key), kept, parent);
      parent.children.set(key, child);
      this.calls.set(child.id, child);
    }
    return child;
  }
}

/** In a comparison both sessions count, so that a call which only one of them has is seen. */
export function widthOf(call: Call): number {
  return call.value + call.base;
}

export function childrenOf(call: Call): Call[] {
  return [...call.children.values()].sort((a, b) => widthOf(b) - widthOf(a));
}

export function ancestorsOf(call: Call): Call[] {
  const path: Call[] = [];
  for (let above = call.parent; above; above = above.parent) path.unshift(above);
  return path;
}

/** The weight of the stacks that have a matching frame. Each counts once. */
export function weightOfMatches(root: Call, matches: (call: Call) => boolean): number {
  let weight = 0;
  for (const waiting = [root]; waiting.length > 0; ) {
    const call = waiting.pop()!;
    if (call.parent && matches(call)) weight += call.value;
    else for (const child of call.children.values()) waiting.push(child);
  }
  return weight;
}
