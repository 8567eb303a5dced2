// The tab with a run's curves, the doctor's findings, and the weights.

import { get, request } from "./api.js";
import { blankChart, drawChart } from "./chart.js";
import { byId, element, sentence, setText, toast } from "./dom.js";
import { live, onChange, repeat } from "./live.js";

const REFRESH_EVERY = 1000; // ms
const NAMED_CHANGES = 3;

const cards = new Map(); // by term
let isOpen = false;

export function open() {
  isOpen = true;
  refresh().catch(() => {}); // the notice at the top says that the robot is away
}

export function close() {
  isOpen = false;
}

function addCard(term) {
  const input = element("input", { id: `weight-${cards.size}`, type: "number", step: "any", required: true });
  const button = element("button", { ariaLabel: `Set ${term}`, disabled: true }, "Set");
  const card = { input, button, meaning: element("p", { className: "quiet" }), chart: blankChart(`What ${term} pays per step`) };
  const control = element("div", { className: "weight" }, element("label", { htmlFor: input.id }, term), input, button);
  card.form = element("form", { className: "card", onsubmit: (event) => setWeight(event, term) }, control, card.meaning, card.chart);
  input.oninput = () => (button.disabled = input.valueAsNumber === card.weight);
  byId("terms").append(card.form);
  cards.set(term, card);
}

async function setWeight(event, term) {
  event.preventDefault();
  const card = cards.get(term);
  try {
    const response = await request("PUT", "api/weights", { [term]: card.input.valueAsNumber });
    toast((await response.json()).message);
  } catch (error) {
    toast(error.message, true);
    card.weight = null; // so that the field shows the true one again
  }
}

// A field is overwritten only when its weight changes, so that typing is not disturbed.
function showWeights(weights) {
  for (const [term, weight] of Object.entries(weights)) {
    if (!cards.has(term)) addCard(term);
    const card = cards.get(term);
    if (card.weight === weight) continue;
    card.weight = card.input.value = weight;
    card.button.disabled = true;
  }
}

async function refresh() {
  if (!isOpen) return;
  const { run, curves, doctor, meanings } = await get("training");
  const phase = live.state?.training;
  setText(byId("run"), run ? `Run ${run}` : "No training run");
  let words = phase ? `${sentence(phase)}. The map shows the newest policy at work.` : "It has ended.";
  if (!run) words = "Curves appear here while the stack train_sim runs. The weights below still price this robot's reward.";
  setText(byId("run-words"), words);
  byId("run-details").hidden = !run;
  for (const [term, card] of cards) {
    setText(card.meaning, sentence(meanings[term] ?? "your own term"));
    drawChart(card.chart, curves?.steps ?? [], curves?.terms[term] ?? [], curves?.changes ?? []);
  }
  if (curves) showScore(curves);
  showFindings(doctor);
}

function showScore({ steps, score, changes }) {
  drawChart(byId("score"), steps, score, changes);
  setText(byId("score-now"), score.findLast((value) => value != null)?.toFixed(0) ?? "no episode has ended yet");
  const named = changes.slice(-NAMED_CHANGES).map((change) => `${change.name.replace("reward.", "")} ${change.old} → ${change.new}`);
  setText(byId("changes"), named.length ? `Dashed lines are changes. The latest: ${named.join("; ")}.` : "");
}

function showFindings({ summary, findings }) {
  const items = Object.values(findings).map((words) => element("li", { className: "finding" }, sentence(words)));
  byId("findings").replaceChildren(...(items.length ? items : [element("li", {}, `${sentence(summary || "too early to say")}.`)]));
}

onChange((part) => part === "state" && live.state && showWeights(live.state.weights));
repeat(REFRESH_EVERY, refresh);
