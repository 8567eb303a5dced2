// Keeps a copy of how the robot stands. It asks for the small state often, and for each large part when that changes.

import { get } from "./api.js";

const STATE_EVERY = 100; // ms
const PARTS_EVERY = 300;
const RETRY_AFTER = 1000;

export const live = {
  link: "connecting", // or "up", "down" or "locked"
  state: null,
  home: { rooms: [], zones: [] },
  swept: {},
  obstacles: { discs: [] },
  path: { points: [] },
};

export const isEmergency = ({ gate }) => Boolean(gate?.startsWith("fault") && gate.includes("emergency stop"));

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
const tell = (part) => listeners.forEach((listener) => listener(part));

// The next round waits for the last, so that requests never pile up. A hidden page asks for nothing.
export async function repeat(milliseconds, work) {
  for (;;) {
    const began = performance.now();
    let pause = milliseconds;
    if (!document.hidden) await work().catch(() => (pause = RETRY_AFTER));
    await new Promise((resolve) => setTimeout(resolve, began + pause - performance.now()));
  }
}

async function fetchState() {
  try {
    const state = await get("state");
    if (live.link !== "up") forgetRevisions();
    Object.assign(live, { state, link: "up" });
  } catch (error) {
    live.link = error.status === 401 ? "locked" : "down";
    throw error;
  } finally {
    tell("state");
  }
}

// A stack that was started anew counts its revisions from the beginning.
function forgetRevisions() {
  for (const part of ["home", "swept", "obstacles", "path"]) live[part].revision = null;
}

async function fetchParts() {
  if (live.link !== "up") return;
  const stale = ["home", "swept", "obstacles"].filter((part) => live[part].revision !== live.state.revisions[part]);
  await Promise.all([...stale.map(fetchPart), fetchPath()]);
}

async function fetchPart(part) {
  const content = await get(part);
  const mask = content.floor ?? content.mask;
  if (mask) mask.image = await createImageBitmap(new Blob([Uint8Array.from(atob(mask.png), (c) => c.charCodeAt(0))]));
  live[part] = content;
  tell(part);
}

async function fetchPath() {
  const known = live.path.revision === live.state.revisions.path ? live.path : { points: [] };
  if (known === live.path && known.points.length >= live.state.path_points) return;
  const { revision, points } = await get(`path?from=${known.points.length}`);
  if (known.points.length && revision !== known.revision) return;
  live.path = { revision, points: known.points.concat(points) };
  tell("path");
}

export async function connect() {
  await fetchState().catch(() => {}); // so that the map is asked for at once
  repeat(STATE_EVERY, fetchState);
  repeat(PARTS_EVERY, fetchParts);
}
