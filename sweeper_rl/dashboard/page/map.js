// Draws the home and the robot.

import { byId } from "./dom.js";
import { live, onChange } from "./live.js";
import { Viewport } from "./viewport.js";

const JUMPED = 0; // how the robot came to a point of its path
const SWEEPING = 2;
const COLOURS = ["floor", "wall", "swept", "path", "zone", "obstacle", "dock", "robot", "accent", "ink", "panel"];
const IS_DARK = matchMedia("(prefers-color-scheme: dark)");
const LONGEST_LABEL = 22; // characters

const canvas = byId("map");
const pen = canvas.getContext("2d");

// What the open tab adds to the map. A sketch has `points`, and `isArea` or `isArrow`.
export const overlay = { rooms: [], sketch: null, onTap: () => {} };

const viewport = new Viewport(canvas, redraw, (place) => overlay.onTap(place));
let colours;
let layers = {}; // what is slow to make, kept until its part changes
let isDrawingDue = false;
let drawnPoses;

export function redraw() {
  if (isDrawingDue) return;
  isDrawingDue = true;
  requestAnimationFrame(() => {
    isDrawingDue = false;
    draw();
  });
}

export function roomAt([x, y]) {
  pen.resetTransform();
  return live.home.rooms.find((room) => pen.isPointInPath(outline([room.corners]), x, y));
}

function outline(rings, isClosed = true) {
  const path = new Path2D();
  for (const ring of rings) {
    ring.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
    if (isClosed) path.closePath();
  }
  return path;
}

// A mask in one colour, and `grown` by a pixel if asked.
function tinted({ image, box }, colour, grown = false) {
  const sheet = new OffscreenCanvas(image.width, image.height);
  const brush = sheet.getContext("2d");
  const shifts = grown ? [-1, 0, 1] : [0];
  for (const across of shifts) for (const down of shifts) brush.drawImage(image, across, down);
  Object.assign(brush, { globalCompositeOperation: "source-in", fillStyle: colour });
  brush.fillRect(0, 0, sheet.width, sheet.height);
  return { sheet, box };
}

function homeLayers({ floor, walls, rooms, zones }) {
  return {
    floor: tinted(floor, colours.floor),
    walls: walls ? tinted(walls, colours.wall) : tinted(floor, colours.wall, true),
    rooms: rooms.map((room) => outline([room.corners])),
    zones: outline(zones.flatMap((zone) => zone.rings)),
  };
}

function pathLayers({ points }) {
  const [sweeping, crossing] = [new Path2D(), new Path2D()];
  points.forEach(([x, y, how], index) => {
    if (how === JUMPED || !index) return;
    const path = how === SWEEPING ? sweeping : crossing;
    if (points[index - 1][2] !== how || index === 1) path.moveTo(points[index - 1][0], points[index - 1][1]);
    path.lineTo(x, y);
  });
  return { sweeping, crossing };
}

function draw() {
  const [width, height] = viewport.middle.map((half) => Math.round(2 * half * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  byId("no-map").hidden = Boolean(live.home.floor);
  byId("zoom").hidden = !live.home.floor;
  byId("zoom").classList.toggle("fitted", viewport.isFitted);
  if (!live.home.floor) return;

  const [across, down] = viewport.toScreen([0, 0]);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.save();
  pen.transform(viewport.scale, 0, 0, -viewport.scale, across, down);
  pen.lineJoin = pen.lineCap = "round";
  drawFloor();
  drawThings();
  pen.restore();
  drawNames();
  pen.save();
  pen.transform(viewport.scale, 0, 0, -viewport.scale, across, down);
  for (const { pose, colour } of teammates()) drawRobot(pose, themed(colour));
  if (live.state.pose) drawRobot(live.state.pose, ownColour(colours.robot));
  if (overlay.sketch) drawSketch(overlay.sketch);
  pen.restore();
  if (canvas.matches(":focus-visible")) drawCross();
}

function drawFloor() {
  const home = (layers.home ??= homeLayers(live.home));
  drawSheet(home.floor);
  pen.globalCompositeOperation = "source-atop"; // only onto the floor
  home.rooms.forEach((room, index) => fill(room, `hsl(${(40 + 137.5 * index) % 360} 65% 55%)`, 0.15));
  if (live.swept.mask) drawSheet((layers.swept ??= tinted(live.swept.mask, colours.swept)), true);
  home.rooms.forEach((room, index) => {
    if (overlay.rooms.includes(live.home.rooms[index].name)) {
      fill(room, colours.accent, 0.2);
      stroke(room, colours.accent, 3);
    } else if (overlay.rooms.length) {
      fill(room, colours.floor, 0.6);
    }
  });
  pen.globalCompositeOperation = "destination-over";
  drawSheet(home.walls);
  pen.globalCompositeOperation = "source-over";
}

function drawSheet({ sheet, box: [left, bottom, width, height] }, isSmooth = false) {
  pen.save();
  pen.imageSmoothingEnabled = isSmooth || viewport.scale * width < 2 * sheet.width;
  pen.scale(1, -1);
  pen.drawImage(sheet, left, -bottom - height, width, height);
  pen.restore();
}

function drawThings() {
  const path = (layers.path ??= pathLayers(live.path));
  stroke(path.crossing, colours.wall, 1, 0.6);
  stroke(path.sweeping, ownColour(colours.path), 1.2, 0.75);
  layers.teamPaths ??= new Map([...live.teamPaths].map(([name, points]) => [name, pathLayers(points)]));
  for (const { name, colour } of teammates().filter(({ name }) => layers.teamPaths.has(name))) {
    stroke(layers.teamPaths.get(name).crossing, colours.wall, 1, 0.6);
    stroke(layers.teamPaths.get(name).sweeping, themed(colour), 1.2, 0.75);
  }
  fill(layers.home.zones, colours.zone, 0.25);
  stroke(layers.home.zones, colours.zone, 2);
  for (const [x, y, radius] of live.obstacles.discs) fill(disc(x, y, Math.max(radius, 1.5 / viewport.scale)), colours.obstacle);
  if (live.home.dock) {
    inFrameOf(live.home.dock, (radius) => {
      fill(disc(0, 0, radius), colours.dock, 0.3);
      fill(outline([[[0.7, -1.2], [1.4, -1.2], [1.4, 1.2], [0.7, 1.2]].map(([x, y]) => [x * radius, y * radius])]), colours.dock);
    });
  }
}

const teammates = () => live.state?.team?.teammates ?? [];
const ownColour = (alone) => (live.state.team ? themed(live.state.team.colour) : alone);

// A robot's colour is made for a light floor, so on a dark one it is lightened.
export const themed = (colour) => (IS_DARK.matches ? `color-mix(in srgb, ${colour} 55%, white)` : colour);

function drawRobot(pose, colour) {
  inFrameOf(pose, (radius) => {
    fill(disc(0, 0, radius), colour);
    stroke(disc(0, 0, radius), colours.panel, 1.5);
    fill(outline([[[0.75, 0], [-0.1, 0.45], [-0.1, -0.45]].map(([x, y]) => [x * radius, y * radius])]), colours.panel);
  });
}

// `paint` gets the robot's radius, or a larger one where that would be too small to see.
function inFrameOf([x, y, yaw], paint) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(yaw);
  paint(Math.max(live.state.radius, 7 / viewport.scale));
  pen.restore();
}

function drawSketch({ points, isArea, isArrow }) {
  const path = outline([points], Boolean(isArea));
  if (isArea) fill(path, colours.zone, 0.25);
  stroke(path, isArea ? colours.zone : colours.accent, 2.5);
  for (const [x, y] of points) fill(disc(x, y, 5 / viewport.scale), isArea ? colours.zone : colours.accent);
  if (isArrow && points.length) stroke(disc(...points[0], live.state.radius), colours.accent, 2.5);
}

function drawNames() {
  Object.assign(pen, { font: "600 12px system-ui, Roboto, sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { fillStyle: colours.ink, strokeStyle: colours.floor, lineWidth: 3, lineJoin: "round" });
  const taken = [];
  for (const { name, middle } of live.home.rooms) {
    const turn = overlay.rooms.length > 1 ? overlay.rooms.indexOf(name) + 1 : 0;
    const label = (turn ? `${turn} · ` : "") + (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL)}…` : name);
    const [x, y] = viewport.toScreen(middle);
    const half = pen.measureText(label).width / 2;
    if (taken.some((other) => Math.abs(other.y - y) < 13 && Math.abs(other.x - x) < other.half + half)) continue;
    taken.push({ x, y, half });
    pen.strokeText(label, x, y);
    pen.fillText(label, x, y);
  }
}

function drawCross() {
  const [x, y] = viewport.middle;
  Object.assign(pen, { strokeStyle: colours.ink, lineWidth: 1.5 });
  pen.stroke(outline([[[x - 10, y], [x + 10, y]], [[x, y - 10], [x, y + 10]]], false));
}

function disc(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

function fill(path, colour, opacity = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
  pen.fill(path);
  pen.globalAlpha = 1;
}

function stroke(path, colour, pixels, opacity = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: pixels / viewport.scale, globalAlpha: opacity });
  pen.stroke(path);
  pen.globalAlpha = 1;
}

function takeTheme() {
  const style = getComputedStyle(document.documentElement);
  colours = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  layers = {};
  redraw();
}

onChange((part) => {
  const poses = String([live.state?.pose, teammates().map(({ pose }) => pose)]);
  if (part === "state" && poses === drawnPoses) return;
  drawnPoses = poses;
  delete layers[part];
  if (part === "home" && live.home.floor) viewport.show(live.home.floor.box);
  redraw();
});
takeTheme();
IS_DARK.addEventListener("change", takeTheme);
canvas.onfocus = canvas.onblur = redraw;
byId("zoom-in").onclick = () => viewport.zoom(1.5);
byId("zoom-out").onclick = () => viewport.zoom(1 / 1.5);
byId("zoom-fit").onclick = () => viewport.fit();
