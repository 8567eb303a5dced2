// Which part of the map is in sight, and the fingers, mouse and keys that change it.

const MARGIN = 14; // pixels
const TAP = 8; // pixels that a finger may slide
const KEY_STEP = 12; // pixels
const MOST_ZOOM = 600; // pixels per metre
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  x = 0; // m, at the middle of the canvas
  y = 0;
  scale = 50; // pixels per metre
  #box = null;
  isFitted = true;
  #pointers = new Map();
  #slid = 0;

  constructor(canvas, onMove, onTap) {
    Object.assign(this, { canvas, onMove, onTap });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", (event) => this.#lift(event));
    canvas.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 500), [event.offsetX, event.offsetY]);
    });
    new ResizeObserver(() => (this.isFitted ? this.fit() : onMove())).observe(canvas);
  }

  get middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  toMap([across, down]) {
    return [this.x + (across - this.middle[0]) / this.scale, this.y - (down - this.middle[1]) / this.scale];
  }

  toScreen([x, y]) {
    return [this.middle[0] + (x - this.x) * this.scale, this.middle[1] - (y - this.y) * this.scale];
  }

  // `box` is the map's [left, bottom, width, height].
  show(box) {
    if (String(box) === String(this.#box)) return;
    this.#box = box;
    this.fit();
  }

  fit() {
    if (this.#box) {
      const [left, bottom, width, height] = this.#box;
      [this.x, this.y, this.scale] = [left + width / 2, bottom + height / 2, this.#fittingScale()];
    }
    this.isFitted = true;
    this.onMove();
  }

  zoom(factor, around = this.middle) {
    const before = this.toMap(around);
    this.scale = Math.min(Math.max(this.scale * factor, this.#fittingScale() / 2), MOST_ZOOM);
    const after = this.toScreen(before);
    this.#pan(around[0] - after[0], around[1] - after[1]);
  }

  #fittingScale() {
    const [, , width, height] = this.#box ?? [0, 0, 10, 10];
    const [across, down] = this.middle.map((half) => 2 * Math.max(half - MARGIN, 10));
    return Math.min(across / width, down / height);
  }

  #pan(across, down) {
    this.x -= across / this.scale;
    this.y += down / this.scale;
    this.isFitted = false;
    this.onMove();
  }

  #press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    this.#slid = this.#pointers.size > 1 || event.button ? Infinity : 0;
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = [event.offsetX, event.offsetY];
    const other = [...this.#pointers.values()].find((place) => place !== before);
    this.#pointers.set(event.pointerId, now);
    this.#slid += distance(before, now);
    if (other) this.zoom(distance(now, other) / Math.max(distance(before, other), 1), other);
    else if (this.#slid > TAP) this.#pan(now[0] - before[0], now[1] - before[1]);
  }

  #lift(event) {
    if (this.#pointers.delete(event.pointerId) && this.#slid <= TAP) this.onTap(this.toMap([event.offsetX, event.offsetY]));
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#pan(...ARROWS[event.key].map((way) => way * (event.shiftKey ? 1 : KEY_STEP)));
    else if (event.key === "+" || event.key === "=") this.zoom(1.25);
    else if (event.key === "-") this.zoom(0.8);
    else if (event.key === "Enter" || event.key === " ") this.onTap([this.x, this.y]);
    else return;
    event.preventDefault();
  }
}

const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
