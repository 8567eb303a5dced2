// The tab of past jobs.

import { get, request } from "./api.js";
import { byId, element, percent, sentence } from "./dom.js";
import { repeat } from "./live.js";

const REFRESH_EVERY = 3000; // ms
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

let isOpen = false;
let listed = "";

export function open() {
  isOpen = true;
  refresh().catch(() => {}); // the notice at the top says that the robot is away
}

export function close() {
  isOpen = false;
}

async function refresh() {
  if (!isOpen) return;
  const { jobs } = await get("history");
  if (JSON.stringify(jobs) === listed) return;
  listed = JSON.stringify(jobs);
  byId("no-jobs").hidden = jobs.length > 0;
  byId("jobs").replaceChildren(...jobs.map((job, index) => entry(job, index === 0)));
}

function entry(job, isUnfolded) {
  const rooms = job.rooms.map((name) => `${name} ${percent(job.room_coverage[name] ?? 0)}`).join(", ");
  const facts = [sentence(job.ending), `${job.area_m2.toFixed(1)} m²`, `${(job.seconds / 60).toFixed(1)} min`];
  if (job.recharges) facts.push(`recharged ${job.recharges} ×`);
  if (job.simulated) facts.push("simulated");
  const summary = element(
    "summary",
    {},
    element("strong", {}, when.format(new Date(job.date))),
    element("output", {}, percent(job.coverage)),
    element("p", {}, rooms || "The whole home"),
    element("p", { className: "quiet" }, facts.join(" · ")),
  );
  const details = element("details", { className: "card", ontoggle: () => addPicture(details, job) }, summary);
  details.open = isUnfolded;
  return element("li", {}, details);
}

// It is fetched, and not linked, because it may need the token.
async function addPicture(details, job) {
  if (!details.open || details.children.length > 1) return;
  const missing = element("p", { className: "quiet" }, "This job has no picture.");
  if (!job.picture) return details.append(missing);
  const image = element("img", { alt: "The robot's path. Orange is floor that it left." });
  details.append(image);
  try {
    image.src = URL.createObjectURL(await (await request("GET", job.picture)).blob());
    image.onload = () => URL.revokeObjectURL(image.src);
  } catch {
    image.replaceWith(missing);
  }
}
