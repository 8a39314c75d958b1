const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);

const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const draw = (tag, attributes, ...children) => {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
};
const two = (number) => String(Math.floor(number)).padStart(2, "0");
const clock = (seconds) => {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}:${two(whole % 60)}`;
};
const percent = (share) => `${100 * share}%`;
const isTyping = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox]), select, video");

// A list with one chosen row, and controls that filter it. The list is one stop for Tab, and arrow keys move in it.
// `arrange` returns the numbers of the rows to show, in order; `show` gets the chosen one's, or undefined.
class Chooser {
  constructor(list, rows, form, arrange, show) {
    Object.assign(this, { list, rows, form, arrange, show, order: [] });
    rows.forEach((row, number) => {
      row.tabIndex = -1;
      row.onclick = () => {
        this.choose(number);
        find("#detail").scrollIntoView({ block: "nearest" }); // on a phone it lies below the list
      };
    });
    form.oninput = () => this.refresh();
    form.onsubmit = (event) => event.preventDefault();
    document.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || event.shiftKey || isTyping(event) || find("dialog[open]")) return;
      event.preventDefault();
      this.choose(this.order[this.order.indexOf(this.chosen) + step] ?? this.chosen);
      rows[this.chosen]?.focus();
    });
  }

  // The browser would restore the controls only after the list was drawn, so the history entry keeps their values.
  start() {
    for (const [id, value] of Object.entries(history.state?.values ?? {})) this.form.elements[id].value = value;
    this.refresh(history.state?.chosen);
  }

  refresh(wanted = this.chosen) {
    this.order = this.arrange();
    this.list.replaceChildren(...this.order.map((number) => this.rows[number]));
    find("#count").value = `${this.order.length} of ${this.rows.length}`;
    this.choose(this.order.includes(wanted) ? wanted : this.order[0]);
  }

  choose(number) {
    if (number !== this.chosen || number === undefined) {
      this.rows[this.chosen]?.removeAttribute("aria-current");
      this.rows[this.chosen]?.setAttribute("tabindex", -1);
      this.rows[number]?.setAttribute("aria-current", "true");
      this.rows[number]?.setAttribute("tabindex", 0);
      this.chosen = number;
      find("#detail").hidden = number === undefined;
      this.show(number);
    }
    const controls = [...this.form.querySelectorAll("input, select")];
    history.replaceState({ chosen: number, values: Object.fromEntries(controls.map((one) => [one.id, one.value])) }, "");
  }
}
