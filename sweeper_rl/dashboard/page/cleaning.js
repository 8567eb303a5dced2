// The tab that runs a job.

import { command } from "./api.js";
import { byId, element, percent, sentence, setText } from "./dom.js";
import { live, onChange } from "./live.js";
import { overlay, redraw, roomAt } from "./map.js";

const TITLES = {
  idle: "Idle",
  locating: "Finding itself",
  cleaning: "Cleaning",
  paused: "Paused",
  returning: "Returning to the dock",
  charging: "Charging",
  docked: "Docked",
  error: "Stopped by a fault",
};
const UNDER_WAY = ["locating", "cleaning", "returning", "charging"];

let chosen = []; // rooms for the next job, in the order of the taps
let chips = new Map(); // by room
let isOpen = false;

export function open() {
  isOpen = true;
  overlay.onTap = (place) => toggle(roomAt(place)?.name);
  show();
}

export function close() {
  isOpen = false;
}

function toggle(room) {
  if (room === undefined) return;
  chosen = chosen.includes(room) ? chosen.filter((name) => name !== room) : [...chosen, room];
  show();
}

function listRooms() {
  const names = live.home.rooms.map((room) => room.name);
  chosen = chosen.filter((name) => names.includes(name));
  chips = new Map(names.map((name) => [name, element("button", { onclick: () => toggle(name) })]));
  byId("room-choice").replaceChildren(...chips.values());
}

function show() {
  const state = live.state ?? { room_coverage: {} };
  const isReady = live.link === "up" && Boolean(state.state);
  showStatus(state, isReady);
  showButtons(state, isReady);
  for (const [name, chip] of chips) {
    const turn = chosen.indexOf(name) + 1;
    const swept = Object.hasOwn(state.room_coverage, name) ? ` · ${percent(state.room_coverage[name])}` : "";
    setText(chip, (turn ? `${turn} · ` : "") + name + swept);
    chip.ariaPressed = String(turn > 0);
  }
  setText(byId("room-hint"), chips.size ? "Tap rooms, here or on the map, to clean only those." : "This home has no named rooms.");
  const marked = chosen.length || !state.has_job ? chosen : state.job_rooms;
  if (isOpen && JSON.stringify(marked) !== JSON.stringify(overlay.rooms)) {
    overlay.rooms = marked;
    redraw();
  }
}

function showStatus(state, isReady) {
  const title = isReady ? TITLES[state.state] : { up: "Waiting for the stack", connecting: "Connecting…" }[live.link];
  let reason = sentence((state.reason ?? "").replace(/^(cleaning|paused|charging|idle): /, ""));
  if (!isReady) reason = live.link === "up" ? "The policy node is silent. A first start takes about a minute." : "";
  setText(byId("state"), title ?? "Not connected");
  setText(byId("reason"), reason === title ? "" : reason);
  byId("progress").value = state.coverage ?? 0;
  const figures = [`${percent(state.coverage ?? 0)} swept`];
  if (state.area_left_m2 != null) figures.push(`${state.area_left_m2.toFixed(1)} m² left`);
  setText(byId("figures"), figures.join(" · "));
}

function showButtons(state, isReady) {
  const isUnderWay = UNDER_WAY.includes(state.state);
  const isWaiting = state.state === "paused" && state.reason?.startsWith("waiting");
  let label = carriesOn(state) && !isUnderWay ? "Resume" : "Clean all";
  if (chosen.length) label = chosen.length === 1 ? "Clean 1 room" : `Clean ${chosen.length} rooms`;
  setText(byId("start"), label);
  byId("start").disabled = !isReady || (state.has_job && (isUnderWay || isWaiting) && !chosen.length);
  byId("pause").disabled = !isReady || !(isUnderWay || isWaiting);
  byId("stop").disabled = !isReady || ["idle", "docked"].includes(state.state);
  byId("dock").disabled = !isReady || !live.home.dock || ["docked", "returning"].includes(state.state);
}

const carriesOn = (state) => state.has_job || state.state === "paused";

async function start() {
  const body = carriesOn(live.state) && !chosen.length ? undefined : { rooms: chosen };
  if (await command("start", body)) chosen = [];
}

byId("start").onclick = start;
for (const word of ["pause", "stop", "dock"]) byId(word).onclick = () => command(word);
onChange((part) => {
  if (part === "home") listRooms();
  if (part === "home" || part === "state") show();
});
