// The tab that changes the home. One form serves every tool. It is no dialog, which would cover the emergency stop.

import { request } from "./api.js";
import { byId, element, sentence, toast } from "./dom.js";
import { live, onChange } from "./live.js";
import { overlay, redraw, roomAt } from "./map.js";

const edit = (word, body) => request("POST", `api/places/${word}`, body);
const poseOf = ([[x, y], [toX, toY]]) => ({ x, y, yaw: Number(Math.atan2(toY - y, toX - x).toFixed(3)) });

// Two corners stand for the rectangle between them.
function cornersOf(points) {
  if (points.length !== 2) return points;
  const [[left, bottom], [right, top]] = points;
  return [[left, bottom], [right, bottom], [right, top], [left, top]];
}

function unusedName(stem, places) {
  const taken = places.map((place) => place.name.toLowerCase());
  let number = 1;
  while (taken.includes(`${stem} ${number}`.toLowerCase())) number += 1;
  return `${stem} ${number}`;
}

// `taps` is the least and the most points that a tool takes.
const TOOLS = {
  zone: () => ({
    title: "Draw a zone",
    hint: "Tap two opposite corners for a rectangle, or each corner in turn for another shape.",
    taps: [2, 200],
    name: unusedName("Zone", live.home.zones),
    sketch: (points) => ({ points: cornersOf(points), isArea: true }),
    save: ({ points, name }) => edit("add_zone", { name, corners: cornersOf(points) }),
  }),
  dock: () => ({
    title: "Place the dock",
    hint: "Tap where the robot's middle is on the dock, then the way it faces. For a good fit, put the robot on its dock and use its pose.",
    taps: [2, 2],
    takesRobotsPose: true,
    sketch: (points) => ({ points, isArrow: true }),
    save: ({ points }) => edit("place_dock", poseOf(points)),
  }),
  pose: () => ({
    title: "Place the robot",
    hint: "Tap where the robot is, then a place that it faces.",
    taps: [2, 2],
    sketch: (points) => ({ points, isArrow: true }),
    save: ({ points }) => request("PUT", "api/pose", poseOf(points)),
  }),
  Delete: (zone) => ({
    title: `Delete ${zone}?`,
    hint: "The robot may then drive there at once.",
    verb: "Delete",
    save: () => edit("delete_zone", { name: zone }),
  }),
  Rename: (room) => ({
    title: `Rename ${room}`,
    room,
    name: room,
    save: ({ name }) => edit("rename_room", { room, name }),
  }),
  Split: (room) => ({
    title: `Split ${room}`,
    hint: "Tap both ends of a line across it. The smaller part gets this name.",
    room,
    taps: [2, 2],
    name: unusedName("Room", live.home.rooms),
    sketch: (points) => ({ points }),
    save: ({ points, name }) => edit("split_room", { room, name, line: points }),
  }),
  Merge: (room) => ({
    title: `Merge ${room}`,
    hint: "Choose a neighbour, here or on the map. It becomes part of this room.",
    room,
    others: live.home.rooms.map(({ name }) => name).filter((name) => name !== room),
    save: ({ other }) => edit("merge_rooms", { rooms: [room, other] }),
  }),
};

let tool = null;
let points = [];

export function open() {
  overlay.onTap = tap;
  begin(null);
}

export function close() {
  tool = null;
}

function begin(next) {
  [tool, points] = [next, []];
  byId("tools").hidden = Boolean(tool);
  byId("tool").hidden = !tool;
  if (tool) {
    byId("tool-title").textContent = tool.title;
    byId("tool-hint").textContent = tool.hint ?? "";
    byId("tool-error").textContent = "";
    byId("tool-save").textContent = tool.verb ?? "Save";
    byId("tool-name-field").hidden = tool.name === undefined;
    byId("tool-name").value = tool.name ?? "";
    byId("tool-other-field").hidden = !tool.others;
    byId("tool-other").replaceChildren(...(tool.others ?? []).map((name) => new Option(name, name)));
    byId("tool-here").hidden = !tool.takesRobotsPose;
    byId("tool-undo").hidden = !tool.taps;
    byId(tool.taps ? "map" : "tool-title").focus();
  }
  show();
}

function finish() {
  begin(null);
  document.querySelector("[data-tool]:enabled")?.focus();
}

function show() {
  overlay.sketch = tool?.sketch?.(points);
  overlay.rooms = tool?.room === undefined ? [] : [tool.room, ...(tool.others ? [byId("tool-other").value] : [])];
  byId("tool-save").disabled = points.length < (tool?.taps?.[0] ?? 0);
  byId("tool-undo").disabled = !points.length;
  redraw();
}

function tap(place) {
  const room = roomAt(place)?.name;
  if (tool?.others?.includes(room)) byId("tool-other").value = room;
  if (tool?.taps) points = [...points.slice(0, tool.taps[1] - 1), place.map((metres) => Number(metres.toFixed(3)))];
  show();
}

function takeRobotsPose() {
  if (!live.state.pose) return toast("the robot does not know where it is", true);
  const [x, y, yaw] = live.state.pose;
  points = [];
  tap([x, y]);
  tap([x + 0.5 * Math.cos(yaw), y + 0.5 * Math.sin(yaw)]);
}

async function save(event) {
  event.preventDefault();
  byId("tool-save").disabled = true;
  try {
    const response = await tool.save({ points, name: byId("tool-name").value, other: byId("tool-other").value });
    toast((await response.json()).message);
    if (tool) finish();
  } catch (error) {
    byId("tool-error").textContent = sentence(error.message);
    byId("tool-save").disabled = false;
  }
}

function row(name, verbs) {
  const button = (verb) => element("button", { ariaLabel: `${verb} ${name}`, onclick: () => begin(TOOLS[verb](name)) }, verb);
  return element("li", {}, element("span", {}, name), ...verbs.map(button));
}

function listPlaces() {
  const { rooms, zones } = live.home;
  const roomVerbs = rooms.length > 1 ? ["Rename", "Split", "Merge"] : ["Rename", "Split"];
  const orNone = (rows) => (rows.length ? rows : [element("li", { className: "quiet" }, "None yet.")]);
  byId("rooms").replaceChildren(...orNone(rooms.map(({ name }) => row(name, roomVerbs))));
  const zoneRows = zones.map((zone) => (zone.is_painted ? row("Painted in the mask file", []) : row(zone.name, ["Delete"])));
  byId("zones").replaceChildren(...orNone(zoneRows));
}

function offerTools() {
  const hasMap = live.link === "up" && Boolean(live.home.floor);
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.disabled = !(hasMap && (live.state.can_edit || button.dataset.tool === "pose"));
  }
  byId("no-places").hidden = live.state?.can_edit ?? true;
}

for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => begin(TOOLS[button.dataset.tool]());
byId("tool").onsubmit = save;
byId("tool-cancel").onclick = finish;
byId("tool-here").onclick = takeRobotsPose;
byId("tool-other").onchange = show;
byId("tool-undo").onclick = () => {
  points = points.slice(0, -1);
  show();
};
addEventListener("keydown", (event) => event.key === "Escape" && tool && finish());
onChange((part) => (part === "home" ? listPlaces() : offerTools()));
