// Zooms and pans a drawing in a box that scrolls. The browser does the scrolling: by wheel, by touch and by keys.

const LEAST_ZOOM = 0.2;
/** In sixteenths of the type's size for each unit of the drawing. */
const MOST_SCALE = 4;
/** A mouse that moves less than this many pixels is clicking. */
const SLACK = 4;

const spread = ([a, b]: Touch[]): number => (a && b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) : 0);

export class Viewport {
  readonly #host: HTMLElement;
  readonly #observer: ResizeObserver;
  #scale = 1;
  #zoom = 1;

  constructor(host: HTMLElement, onRoom: (width: number, height: number) => void) {
    this.#host = host;
    this.#observer = new ResizeObserver(() => host.clientWidth > 0 && onRoom(host.clientWidth / this.#unit(), (host.offsetHeight - 1) / this.#unit()));
    this.#observer.observe(host, { box: "border-box" });

    // A touchpad's pinch comes as this too.
    const wheel = (event: WheelEvent): void => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 100), event.clientX, event.clientY);
    };
    host.addEventListener("wheel", wheel, { passive: false });

    let apart = 0;
    host.addEventListener("touchstart", ({ touches }) => (apart = spread([...touches])), { passive: true });
    const pinch = (event: TouchEvent): void => {
      const [a, b] = event.touches;
      if (!a || !b || !apart) return;
      if (event.cancelable) event.preventDefault();
      this.zoom(spread([a, b]) / apart, (a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2);
      apart = spread([a, b]);
    };
    host.addEventListener("touchmove", pinch, { passive: false });

    let grip: { x: number; y: number; left: number; top: number } | undefined;
    host.addEventListener("pointerdown", ({ pointerType, button, clientX: x, clientY: y, target }) => {
      // The scroll bars are the host's own.
      const grips = pointerType === "mouse" && button === 0 && target !== host;
      grip = grips ? { x, y, left: host.scrollLeft, top: host.scrollTop } : undefined;
    });
    host.addEventListener("pointermove", ({ buttons, clientX, clientY, pointerId }) => {
      if (buttons !== 1) grip = undefined;
      if (!grip || (!host.hasPointerCapture(pointerId) && Math.hypot(clientX - grip.x, clientY - grip.y) < SLACK)) return;
      // With the capture, the click that ends a drag goes to no box.
      host.setPointerCapture(pointerId);
      host.scrollTo(grip.left + grip.x - clientX, grip.top + grip.y - clientY);
    });
  }

  #unit(): number {
    return Number.parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  }

  scale(scale: number): void {
    this.#scale = scale;
    const drawing = this.#host.querySelector("svg");
    for (const side of ["width", "height"] as const) {
      drawing?.setAttribute(side, `${(drawing.viewBox.baseVal[side] * scale * this.#zoom) / 16}rem`);
    }
  }

  /** The point at `x` and `y` of the window stays where it is. With none, that is the middle. */
  zoom(factor: number, x?: number, y?: number): void {
    const drawing = this.#host.querySelector("svg");
    if (!drawing) return;
    const [room, before] = [this.#host.getBoundingClientRect(), drawing.getBoundingClientRect()];
    this.#zoom = factor ? Math.max(LEAST_ZOOM, Math.min(this.#zoom * factor, MOST_SCALE / this.#scale)) : 1;
    this.scale(this.#scale);
    const after = drawing.getBoundingClientRect();
    [x, y] = [x ?? room.x + room.width / 2, y ?? room.y + room.height / 2];
    const grown = after.width / before.width;
    this.#host.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
  }

  reveal(focus: boolean): void {
    const aim = this.#host.querySelector<SVGElement>(".aim");
    if (!aim) return;
    if (focus) aim.focus({ preventScroll: true });
    const [room, box] = [this.#host.getBoundingClientRect(), aim.getBoundingClientRect()];
    // Only this box scrolls, not the page. What has just been opened goes to the top, since the rest of it lies below.
    const across = box.left < room.left || box.left + Math.min(box.width, room.width / 2) > room.right;
    const down = focus || box.top < room.top || box.bottom > room.bottom;
    const above = focus ? box.height / 4 : Math.max(room.height - box.height, 0) / 2;
    this.#host.scrollBy(across ? box.left - room.left - room.width / 4 : 0, down ? box.top - room.top - above : 0);
  }

  close(): void {
    this.#observer.disconnect();
  }
}
