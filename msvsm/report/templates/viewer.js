// Frames of one moment side by side. A click zooms all of them to real pixels, at the same place in the scene.
// A frame has a `picture`, and a `placement`: the affine matrix from the scene to it, in shares of its sides.
class Viewer {
  constructor(onchange = () => {}) {
    Object.assign(this, { onchange, panes: [], centre: null });
    addEventListener("resize", () => this.layOut());
  }

  clear() {
    Object.assign(this, { panes: [], centre: null });
  }

  // Returns the element that shows a frame. `box` is a part of it to outline.
  pane({ picture, placement = [[1, 0, 0], [0, 1, 0]], box, absent = "no picture" }) {
    if (!picture) return make("div", { className: "pane absent" }, absent);
    const sheet = Viewer.sheet(picture, box);
    const element = make("div", { className: "pane" }, sheet, make("small", { className: "badge" }));
    const pane = { element, sheet, picture, placement };
    let dragged = 0;
    element.onpointerdown = () => (dragged = 0);
    element.onpointermove = (event) => {
      if (!this.centre || !event.buttons) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.pan(-event.movementX, -event.movementY, pane);
    };
    element.onclick = (event) => {
      const { left, top, width, height } = sheet.getBoundingClientRect();
      if (dragged < 5) this.toggle(Viewer.toScene(placement, (event.clientX - left) / width, (event.clientY - top) / height));
    };
    this.panes.push(pane);
    return element;
  }

  static sheet(picture, box) {
    const image = make("img", { src: picture.image, alt: "", draggable: false });
    image.style.filter = `brightness(${picture.gain})`;
    const sheet = make("span", { className: "sheet" }, image);
    sheet.style.setProperty("--shape", picture.size[0] / picture.size[1]);
    if (box && (box[2] - box[0]) * (box[3] - box[1]) < 0.9) {
      const outline = make("span", { className: "outline", title: "The part that both show" });
      outline.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map(percent).join(" ");
      sheet.append(outline);
    }
    return sheet;
  }

  static toFrame = (placement, x, y) => placement.map(([a, b, c]) => a * x + b * y + c);

  static toScene([[a, b, c], [d, e, f]], x, y) {
    const scale = a * e - b * d;
    return [(e * (x - c) - b * (y - f)) / scale, (a * (y - f) - d * (x - c)) / scale];
  }

  toggle(centre = [0.5, 0.5]) {
    this.centre = this.centre ? null : centre;
    this.layOut();
    this.onchange();
  }

  pan(right, down, pane = this.panes[0]) {
    if (!this.centre || !pane) return;
    const [x, y] = Viewer.toFrame(pane.placement, ...this.centre);
    const within = (share) => Math.min(1, Math.max(0, share));
    const { width, height } = pane.sheet.getBoundingClientRect();
    this.centre = Viewer.toScene(pane.placement, within(x + right / width), within(y + down / height));
    this.layOut();
  }

  layOut() {
    // Pixels across the scene. The finest frame is magnified a whole number of times, and the others to match it.
    const density = ({ placement: [[a, b], [d, e]], picture }) => Math.sqrt(Math.abs(a * e - b * d) * picture.size[0] * picture.size[1]);
    const finest = this.panes.reduce((best, pane) => (density(pane) > density(best) ? pane : best), this.panes[0]);
    const times = finest && Math.max(1, Math.round((2 * finest.element.clientWidth) / finest.picture.size[0]));
    for (const pane of this.panes) {
      const { element, sheet, picture, placement } = pane;
      const notes = picture.gain > 1 ? [`brightened ${picture.gain}×`] : [];
      element.classList.toggle("zoomed", Boolean(this.centre));
      Object.assign(sheet.style, { width: "", left: "", top: "" });
      if (this.centre) {
        const scale = (times * density(finest)) / density(pane);
        const [width, height] = picture.size.map((side) => side * scale);
        const [x, y] = Viewer.toFrame(placement, ...this.centre);
        const [left, top] = [element.clientWidth / 2 - x * width, element.clientHeight / 2 - y * height];
        Object.assign(sheet.style, { width: `${width}px`, left: `${Math.round(left)}px`, top: `${Math.round(top)}px` });
        notes.push(`${Math.round(100 * scale)}%`);
      }
      element.lastChild.textContent = notes.join(", ");
    }
  }
}
