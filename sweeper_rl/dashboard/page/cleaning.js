// The tab that runs a job.

import { command } from "./api.js";
import { byId, element, percent, sentence, setText } from "./dom.js";
import { isEmergency, live, onChange } from "./live.js";
import { overlay, redraw, roomAt, themed } from "./map.js";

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
let shownTeam;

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
  chips = new Map(names.map((name) => [name, element("button", { title: name, onclick: () => toggle(name) })]));
  byId("room-choice").replaceChildren(...chips.values());
}

function show() {
  const state = live.state ?? { room_coverage: {} };
  const isReady = live.link === "up" && Boolean(state.state);
  showStatus(state, isReady);
  showButtons(state, isReady);
  showTeam(state.team);
  for (const [name, chip] of chips) {
    const turn = chosen.indexOf(name) + 1;
    const swept = Object.hasOwn(state.room_coverage, name) ? ` · ${percent(state.room_coverage[name])}` : "";
    setText(chip, (turn ? `${turn} · ` : "") + name + swept);
    chip.ariaPressed = String(turn > 0);
  }
  setText(byId("room-hint"), chips.size ? "Tap rooms, here or on the map, to clean only those." : "This home has no named rooms.");
  byId("room-hint").hidden = !live.home.floor;
  const marked = chosen.length || !state.has_job ? chosen : state.job_rooms;
  if (isOpen && JSON.stringify(marked) !== JSON.stringify(overlay.rooms)) {
    overlay.rooms = marked;
    redraw();
  }
}

function words(state, isReady) {
  if (live.link !== "up") return { title: live.link === "connecting" ? "Connecting…" : "Not connected", reason: "" };
  if (isEmergency(state)) return { title: "Emergency stop", reason: "When it is safe, press Release and then Arm." };
  if (!isReady) return { title: "Waiting for the stack", reason: "The policy node is silent. A first start takes about a minute." };
  const reason = (state.reason ?? "").replace(/^(cleaning|paused|charging|idle): /, "").replaceAll("m^2", "m²");
  return { title: TITLES[state.state], reason: sentence(reason) };
}

function showStatus(state, isReady) {
  const { title, reason } = words(state, isReady);
  setText(byId("state"), title);
  setText(byId("reason"), reason === title ? "" : reason);
  byId("progress").value = state.coverage ?? 0;
  const isExploring = state.coverage == null && state.swept_m2 != null;
  const figures = [isExploring ? `${state.swept_m2.toFixed(1)} m² swept, still exploring` : `${percent(state.coverage ?? 0)} swept`];
  if (state.area_left_m2 != null) figures.push(`${state.area_left_m2.toFixed(1)} m² left`);
  setText(byId("figures"), figures.join(" · "));
}

function showTeam(team) {
  const robots = team ? [{ ...team, state: "the buttons command this one" }, ...team.teammates] : [];
  const rows = [
    ...robots.map(({ name, state, colour }) => [`${name}: ${state}`, themed(colour)]),
    ...Object.entries(team?.ignored ?? {}).map(([name, reason]) => [`${name} is ignored: ${reason}`, "transparent"]),
  ];
  if (JSON.stringify(rows) === shownTeam) return;
  shownTeam = JSON.stringify(rows);
  byId("team").hidden = !rows.length;
  byId("team").replaceChildren(...rows.map(teamRow));
}

function teamRow([text, colour]) {
  const row = element("li", { textContent: text });
  row.style.setProperty("--key", colour);
  return row;
}

function showButtons(state, isReady) {
  const isBusy = UNDER_WAY.includes(state.state) || isWaiting(state);
  let label = carriesOn(state) && !isBusy ? "Resume" : "Clean all";
  if (chosen.length) label = chosen.length === 1 ? "Clean 1 room" : `Clean ${chosen.length} rooms`;
  setText(byId("start"), label);
  const hasFault = state.state === "error";
  const offered = {
    start: !hasFault && (chosen.length > 0 || !(state.has_job && isBusy)),
    pause: isBusy || (hasFault && state.has_job),
    stop: !["idle", "docked"].includes(state.state),
    dock: !hasFault && live.home.dock && !["docked", "returning"].includes(state.state),
  };
  // A button that was truly disabled would lose the keyboard's focus.
  for (const [word, isOffered] of Object.entries(offered)) byId(word).ariaDisabled = String(!(isReady && isOffered));
}

const isWaiting = (state) => state.state === "paused" && Boolean(state.reason?.startsWith("waiting"));
const carriesOn = (state) => state.has_job || (state.state === "paused" && !isWaiting(state));

async function start() {
  const body = carriesOn(live.state) && !chosen.length ? undefined : { rooms: chosen };
  if (await command("start", body)) chosen = [];
}

for (const word of ["start", "pause", "stop", "dock"]) {
  byId(word).onclick = () => byId(word).ariaDisabled === "false" && (word === "start" ? start() : command(word));
}
onChange((part) => {
  if (part === "home") listRooms();
  if (part === "home" || part === "state") show();
});
