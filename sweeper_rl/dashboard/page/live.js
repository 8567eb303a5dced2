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
  teamPaths: new Map(), // by teammate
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
  live.teamPaths.clear();
}

async function fetchParts() {
  if (live.link !== "up") return;
  const stale = ["home", "swept", "obstacles"].filter((part) => live[part].revision !== live.state.revisions[part]);
  await Promise.all([...stale.map(fetchPart), fetchOwnPath(), ...(live.state.team?.teammates ?? []).map(fetchTeamPath)]);
}

async function fetchPart(part) {
  const content = await get(part);
  for (const mask of [content.floor, content.walls, content.mask].filter(Boolean)) {
    mask.image = await createImageBitmap(new Blob([Uint8Array.from(atob(mask.png), (c) => c.charCodeAt(0))]));
  }
  live[part] = content;
  tell(part);
}

async function fetchOwnPath() {
  const path = await fetchPath(live.path, live.state.revisions.path, live.state.path_points, "");
  if (!path) return;
  live.path = path;
  tell("path");
}

async function fetchTeamPath({ name, path_revision, path_points }) {
  const path = await fetchPath(live.teamPaths.get(name), path_revision, path_points, `&teammate=${encodeURIComponent(name)}`);
  if (!path) return;
  live.teamPaths.set(name, path);
  tell("teamPaths");
}

// Only the new points are asked for. It gives nothing if there are none.
async function fetchPath(held, latestRevision, count, query) {
  const known = held?.revision === latestRevision ? held : { points: [] };
  if (known === held && known.points.length >= count) return;
  const { revision, points } = await get(`path?from=${known.points.length}${query}`);
  if (known.points.length && revision !== known.revision) return;
  return { revision, points: known.points.concat(points) };
}

export async function connect() {
  await fetchState().catch(() => {}); // so that the map is asked for at once
  repeat(STATE_EVERY, fetchState);
  repeat(PARTS_EVERY, fetchParts);
}
