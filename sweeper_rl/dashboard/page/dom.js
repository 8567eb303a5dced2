// Text from the robot only ever becomes text nodes, so that a room's name cannot be markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A screen reader would read an unchanged text out again.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const percent = (share) => `${Math.floor(100 * share)} %`;
export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1);

let toastTimer;

export function toast(words, hasFailed = false) {
  Object.assign(byId("toast"), { textContent: sentence(words), className: hasFailed ? "failed" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), hasFailed ? 9000 : 3000);
}
