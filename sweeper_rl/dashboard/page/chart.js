// One curve over a run's steps, with a dashed line at each live change.

const LEFT = 46; // pixels for the labels
const BELOW = 16;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export const short = (value) => (value && Math.abs(value) < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(2))));

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(text);
  return made;
}

export const blankChart = (label) => shape("svg", { role: "img", "aria-label": label });

export function drawChart(svg, steps, values, changes) {
  const points = steps.map((step, index) => [step, values[index]]).filter(([, value]) => value != null);
  if (!points.length) return svg.replaceChildren();
  if (!svg.firstChild) svg.append(shape("g", {})); // an empty one is hidden, and has no size
  const [width, bottom] = [svg.clientWidth, svg.clientHeight - BELOW];
  const heights = points.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...heights), Math.max(0, ...heights)];
  const lastStep = Math.max(steps.at(-1), ...changes.map((change) => change.step));
  const x = (step) => LEFT + ((width - LEFT) * step) / lastStep;
  const y = (value) => bottom - ((bottom - 6) * (value - low)) / (high - low || 1);
  const label = (value) => shape("text", { x: LEFT - 5, y: y(value) + 4, "text-anchor": "end" }, short(value));
  const mark = (change) => {
    const title = shape("title", {}, `${change.name}: ${change.old} → ${change.new}`);
    return shape("line", { class: "change", x1: x(change.step), x2: x(change.step), y1: 2, y2: bottom }, title);
  };
  svg.replaceChildren(
    shape("line", { class: "axis", x1: LEFT, x2: width, y1: y(0), y2: y(0) }),
    ...[...new Set([low, high])].map(label),
    shape("text", { x: width, y: bottom + BELOW - 2, "text-anchor": "end" }, `${compact(lastStep)} steps`),
    ...changes.map(mark),
    shape("polyline", { class: "curve", points: [points[0], ...points].map(([step, value]) => `${x(step)},${y(value)}`).join(" ") }),
  );
}
