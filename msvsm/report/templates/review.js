const { sets, frames } = data;
const players = new Players(find("#players"), find("#play-note"));
const viewer = new Viewer(() => find("#zoom").setAttribute("aria-pressed", Boolean(viewer.centre)));
const requested = new Set([0]);
let chosen;
let moment = 0;

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const size = (bytes) => {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes) * 1.0005) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
};

// The list

const kindOf = (set) => {
  const versions = set.files.filter((file) => file.leads).length;
  const copies = set.files.length - versions;
  const rest = `${copies} ${copies === 1 ? "copy" : "copies"}`;
  if (set.kind === "clip") return `a clip in ${set.files[0].video.name}`;
  return set.kind === "duplicates" ? rest : counted(versions, "version") + (copies ? `, ${rest}` : "");
};

function fillRow(row, set) {
  const going = decisions.going(set);
  row.replaceChildren(
    make("span", { className: "name" }, set.files[set.kind === "clip" ? 1 : 0].video.name),
    make("strong", {}, going.length ? size(decisions.freed(going)) : ""),
    make("small", { className: "name" }, kindOf(set), decisions.isChanged(set) ? ", changed by you" : ""),
  );
  return row;
}

function arrange() {
  const kind = find("#kind").value;
  const words = find("#words").value.toLowerCase();
  const fits = (set) => (kind === "changed" ? decisions.isChanged(set) : !kind || set.kind === kind);
  const says = (set) => set.files.some((file) => `${file.video.path} ${file.reason}`.toLowerCase().includes(words));
  return [...sets.keys()].filter((number) => fits(sets[number]) && says(sets[number]));
}

function showTotal() {
  const going = sets.flatMap(decisions.going);
  find("#total").value = `Removing ${counted(going.length, "file")} frees ${size(decisions.freed(going))}`;
}

// The chosen set

function show(number) {
  chosen = sets[number];
  moment = chosen?.telling;
  players.stop();
  viewer.clear();
  if (!chosen) return;
  find("#verdict").textContent = {
    duplicates: chosen.files.every((file) => !file.content) ? "Identical files" : "Duplicates: the first holds all that the others do",
    versions: "Versions: each has something of its own",
    clip: "A clip that another file contains. The plan leaves both alone.",
  }[chosen.kind];
  find("#files").replaceChildren(...chosen.files.map(card));
  showDecisions();
  showFrames();
  if (!requested.has(chosen.bundle)) {
    requested.add(chosen.bundle);
    const onerror = () => (find("#play-note").textContent = "The folder frames, which belongs beside this page, is missing.");
    document.head.append(make("script", { src: `frames/${chosen.bundle}.js`, onerror }));
  }
}

function receiveFrames(bundle) {
  Object.assign(frames, bundle);
  if (chooser.chosen in bundle) showFrames();
}

function card(file, number) {
  const onchange = () => decided(decisions.toggle(chosen, file));
  const box = make("input", { type: "checkbox", disabled: decisions.isFixed(file), onchange });
  const roles = { duplicates: ["best", "copy"], versions: ["version", "copy"], clip: ["source", "clip"] };
  const states = [roles[chosen.kind][file.leads ? 0 : 1], file.protected && "protected", !file.online && "offline"];
  const role = make("span", { className: "quiet" }, states.filter(Boolean).join(", "));
  const key = number < 9 && file.row ? make("kbd", {}, number + 1) : "";
  const timeline = make("div", { className: "timeline", role: "img", ariaLabel: "What only this file has, on its timeline" });
  timeline.style.width = percent(file.seconds / Math.max(...chosen.files.map((one) => one.seconds)));
  for (const [start, end, title] of file.marks) {
    const { style } = timeline.appendChild(make("span", { title: `${clock(start)}-${clock(end)}: ${title}` }));
    Object.assign(style, { left: percent(start / file.seconds), width: percent((end - start) / file.seconds) });
  }
  timeline.append(make("span", { className: "chosen", title: "The frame above" }));
  const other = chosen.files[file.parent];
  const playable = number && file.pairs.length && file.online && other.online;
  return make("div", { className: "file" },
    make("label", {}, box, make("span", { className: "action" }), key, role),
    make("div", { className: "pane absent" }),
    timeline,
    make("div", { className: "name" }, file.video.path),
    make("p", { className: "reason" }, make("strong", {}, file.reason)),
    make("p", { className: "warning" }),
    ...file.facts.map((line) => make("small", {}, line)),
    playable ? make("p", {}, make("button", { type: "button", onclick: () => play(file, other) }, `Play beside ${file.parent + 1}`)) : "");
}

function showDecisions() {
  chosen.files.forEach((file, number) => {
    const element = find("#files").children[number];
    const keeper = file.kept ? file : decisions.keeperOf(chosen, file);
    const stoodIn = keeper.content === file.content || keeper.row.checksum === file.row.keeper_checksum;
    element.classList.toggle("going", !file.kept);
    element.querySelector("input").checked = file.kept;
    element.querySelector(".action").textContent = file.kept ? "Keep" : "Remove";
    element.querySelector(".warning").textContent = stoodIn ? "" : "No file that stays is known to hold all that this one does.";
  });
  find("#reset").disabled = !decisions.isChanged(chosen);
  find("#refusal").textContent = "";
}

function showFrames() {
  const pictures = frames[chooser.chosen];
  viewer.panes = [];
  chosen.files.forEach((file, number) => {
    const element = find("#files").children[number];
    const time = file.times[moment];
    const absent = time === null ? "It lacks this frame." : pictures ? "no picture" : "Loading…";
    const pane = viewer.pane({ picture: pictures?.[file.content][moment], placement: file.placement, absent });
    element.querySelector(".pane").replaceWith(pane);
    Object.assign(element.querySelector(".chosen"), { hidden: time === null }).style.left = percent(time / file.seconds);
  });
  const shapes = viewer.panes.map(({ picture }) => picture.size[0] / picture.size[1]);
  find("#files").style.setProperty("--tallest", shapes.length ? Math.min(...shapes) : 16 / 9);
  const buttons = chosen.files[0].times.map((time, n) =>
    make("button", { type: "button", ariaPressed: n === moment, onclick: () => showMoment(n, true) }, clock(time)));
  find("#moments").replaceChildren(...buttons);
  viewer.layOut();
  viewer.onchange();
}

function showMoment(number, focus) {
  const count = chosen.files[0].times.length;
  moment = (number + count) % count;
  showFrames();
  if (focus) find("#moments").children[moment].focus();
}

function decided(message) {
  showDecisions();
  find("#refusal").textContent = message;
  fillRow(chooser.rows[chooser.chosen], chosen);
  showTotal();
}

function play(file, other) {
  const nearest = (time) => file.pairs.reduce((best, pair) => (Math.abs(pair[0] - time) < Math.abs(best[0] - time) ? pair : best));
  const otherTime = (time) => nearest(time)[1] + time - nearest(time)[0];
  const span = [Math.max(0, -otherTime(0)), Math.min(file.seconds, other.seconds + file.seconds - otherTime(file.seconds))];
  const caption = `${file.video.name} is on the left, and is the one that you hear.`;
  players.play({ videos: [file.video, other.video], span, otherTime, speed: 1, caption }, file.times[moment] ?? 0);
}

find("#zoom").onclick = () => viewer.toggle();
find("#reset").onclick = () => decided(decisions.reset(chosen));
find("#download").onclick = () =>
  make("a", { href: URL.createObjectURL(decisions.plan(sets, data.columns)), download: "plan.csv" }).click();
document.addEventListener("keydown", (event) => {
  if (!chosen || isTyping(event)) return;
  const key = event.key.toLowerCase();
  const [right, down] = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] }[key] ?? [0, 0];
  if (event.shiftKey && (right || down)) viewer.pan(60 * right, 60 * down);
  else if (right) showMoment(moment + right);
  else if (key === "z") viewer.toggle();
  else if (key === "r") decided(decisions.reset(chosen));
  else if (/^[1-9]$/.test(key) && chosen.files[key - 1]) decided(decisions.toggle(chosen, chosen.files[key - 1]));
  else return;
  event.preventDefault();
});

decisions.load(sets);
const rows = sets.map((set) => fillRow(make("div", { className: "choice", role: "listitem" }), set));
const chooser = new Chooser(find("#sets"), rows, find("#filters"), arrange, show);
chooser.start();
showTotal();
