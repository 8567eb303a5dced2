// What every tab shares: the emergency stop, the notices, and the choice of tab.

import { command, useToken } from "./api.js";
import * as clean from "./cleaning.js";
import { byId, percent, sentence, setText, toast } from "./dom.js";
import * as edit from "./editing.js";
import * as history from "./history.js";
import { connect, isEmergency, live, onChange } from "./live.js";
import { overlay, redraw } from "./map.js";
import * as training from "./training.js";

const TABS = { clean, edit, training, history };

let shownTab = null;

function showTab(name) {
  TABS[shownTab]?.close();
  shownTab = document.body.dataset.shows = Object.hasOwn(TABS, name) ? name : "clean";
  for (const section of document.querySelectorAll("[data-tab]")) section.hidden = section.dataset.tab !== shownTab;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${shownTab}` ? "page" : null;
  Object.assign(overlay, { rooms: [], sketch: null, onTap: () => {} });
  document.querySelector("main").scrollTop = 0;
  TABS[shownTab].open();
  redraw();
}

// What keeps the gate shut, and the command that opens it.
function gateNotice({ gate, armed }) {
  if (isEmergency({ gate })) return { words: "The emergency stop is on.", action: "release" };
  if (gate?.startsWith("fault")) return { words: `The safety gate has a ${gate}.` };
  if (armed === false && gate?.startsWith("disarmed")) return { words: "The robot is disarmed, and will not move.", action: "arm" };
  return null;
}

function showHeader() {
  const state = live.state ?? {};
  document.body.classList.toggle("offline", live.link === "down");
  byId("offline").hidden = live.link !== "down";
  byId("sign-in").hidden = live.link !== "locked";
  setText(byId("name"), [state.battery != null && `Battery ${percent(state.battery)}`, state.name].filter(Boolean).join(" · "));
  const notice = live.link === "up" && gateNotice(state);
  byId("gate").hidden = !notice;
  if (notice) {
    setText(byId("gate-words"), notice.words);
    setText(byId("gate-action"), sentence(notice.action ?? ""));
    // The second half of a double click on Release must not arm.
    Object.assign(byId("gate-action"), { hidden: !notice.action, onclick: (event) => event.detail < 2 && command(notice.action) });
  }
  if (state.training && !location.hash) location.replace("#training");
}

byId("estop").onclick = async () => (await command("estop")) && toast("the robot has been stopped");
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim().replace(/[^ -~]/g, "?"));
  byId("token").value = "";
  setTimeout(() => live.link === "locked" && toast("that is not the token", true), 2000);
};
addEventListener("hashchange", () => showTab(location.hash.slice(1)));
onChange((part) => part === "state" && showHeader());
showTab(location.hash.slice(1));
connect();
