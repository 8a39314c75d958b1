"use strict";
const { videos, matches } = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const rows = [...document.querySelectorAll("#matches tbody tr")];
const [leader, follower] = document.querySelectorAll("video");
let chosen;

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
const length = (side) => side.span[1] - side.span[0];
const refTime = (match, time) => {
  const share = (time - match.query.span[0]) / length(match.query);
  return match.ref.span[0] + (match.speed > 0 ? share : 1 - share) * length(match.ref);
};

// The chosen match

function choose(number) {
  chosen = matches[number];
  for (const row of document.querySelectorAll("[aria-current]")) row.removeAttribute("aria-current");
  for (const row of document.querySelectorAll(`tr[data-match="${number}"]`)) row.setAttribute("aria-current", "true");
  const parts = Object.entries(chosen.scores).map(([kind, score]) => `${kind} ${score ? score.toFixed(2) : "none"}`);
  const verdict = `${chosen.accepted ? "Score" : "Rejected at"} ${chosen.score.toFixed(2)} (${parts.join(", ")})`;
  find("#verdict").textContent = [verdict, chosen.changes].filter(Boolean).join(": ");
  const siblings = matches.filter((one) => one.query.video === chosen.query.video && one.ref.video === chosen.ref.video);
  showSide("query", siblings);
  showSide("ref", siblings);
  showPlots(siblings);
  const offline = [chosen.query, chosen.ref].some((side) => !videos[side.video].url);
  stop(offline ? "A file is offline or has changed. Its stills, if any, are the index's." : "Or click a still.");
  find("#play").disabled = offline;
}

function showSide(name, siblings) {
  const side = chosen[name];
  const share = Math.min(100, Math.round((100 * length(side)) / side.seconds)) || "<1";
  find(`#${name} .name`).textContent = videos[side.video].name;
  find(`#${name} .span`).textContent = `${side.span.map(clock).join("-")}, ${share}% of ${clock(side.seconds)}`;
  const spans = siblings.filter((match) => match.accepted || match === chosen).map((match) => {
    const span = make("span", { className: match === chosen ? "chosen" : "", title: match[name].span.map(clock).join("-") });
    span.style.left = `${(100 * match[name].span[0]) / side.seconds}%`;
    span.style.width = `${(100 * length(match[name])) / side.seconds}%`;
    span.onclick = () => choose(matches.indexOf(match));
    return span;
  });
  find(`#${name} .timeline`).replaceChildren(...spans);
  const stills = side.stills.map(({ time, image }, n) => {
    const picture = image ? make("img", { src: image, alt: `The frame at ${clock(time)}` }) : "no picture";
    const onclick = () => play(chosen.query.stills[n].time);
    return make("button", { type: "button", onclick }, picture, make("time", {}, clock(time)));
  });
  find(`#${name} .stills`).replaceChildren(...stills);
}

// A square plot of query time against reference time. `marks` is given the function that places a pair of times.
function plot(caption, query, ref, marks) {
  const [left, top, size] = [16, 2, 160];
  const place = (x, y) => [
    left + (size * (x - query[0])) / (query[1] - query[0]),
    top + size - (size * (y - ref[0])) / (ref[1] - ref[0]),
  ];
  const axis = (name, ends, transform) =>
    draw("g", { transform }, ...[clock(ends[0]), name, clock(ends[1])].map((text, n) =>
      draw("text", { x: (n * size) / 2, "text-anchor": ["start", "middle", "end"][n] }, text)));
  const frame = { x: left, y: top, width: size, height: size };
  const svg = draw("svg", { viewBox: "0 0 180 178", role: "img", "aria-label": caption },
    draw("rect", frame),
    ...marks(place, frame),
    axis("query", query, `translate(${left} ${top + size + 12})`),
    axis("reference", ref, `translate(${left - 5} ${top + size}) rotate(-90)`));
  return make("figure", {}, svg, make("figcaption", {}, caption));
}

function showPlots(siblings) {
  const ends = (match) => match.query.span.map((time) => [time, refTime(match, time)]);
  const shown = [...siblings.filter((match) => match.accepted && match !== chosen), chosen];
  const around = (name) => {
    const first = Math.min(...shown.map((match) => match[name].span[0]));
    const last = Math.max(...shown.map((match) => match[name].span[1]));
    const margin = Math.max(10, last - first);
    return [Math.max(0, first - margin), Math.min(chosen[name].seconds, last + margin)];
  };
  const caption = `Alignment: this match in blue${shown.length > 1 ? ", the pair's others in orange" : ""}`;
  const alignment = plot(caption, around("query"), around("ref"), (place) => shown.map((match) => {
    const [[x1, y1], [x2, y2]] = ends(match).map((times) => place(...times));
    return draw("line", { x1, y1, x2, y2, class: match === chosen ? "chosen" : "" });
  }));
  const seen = Object.entries(chosen.saw).map(([detector, { image, query, ref }]) =>
    plot(`What decided for ${detector}: yellow fits well; rings mark the ends`, query, ref, (place, frame) => [
      draw("image", { ...frame, href: image, preserveAspectRatio: "none" }),
      ...ends(chosen).map((times) => place(...times)).map(([cx, cy]) => draw("circle", { cx, cy, r: 4 })),
    ]));
  find("#plots").replaceChildren(alignment, ...seen);
}

// Playing. The reference follows the query.

function play(time) {
  if (find("#play").disabled) return;
  find("#players").hidden = false;
  find("#play-note").textContent = "Query on the left, reference on the right.";
  for (const [player, side] of [[leader, chosen.query], [follower, chosen.ref]]) {
    if (!player.hasAttribute("src")) player.src = videos[side.video].url;
  }
  leader.currentTime = time;
  follower.currentTime = refTime(chosen, time);
  leader.play().catch(() => {}); // a file that cannot be played is reported by its error event
}

function stop(note) {
  for (const player of [leader, follower]) {
    player.removeAttribute("src");
    player.load();
  }
  find("#players").hidden = true;
  find("#play-note").textContent = note;
}

function follow() {
  if (!follower.hasAttribute("src")) return;
  const time = Math.max(0, refTime(chosen, leader.currentTime));
  const running = !leader.paused && chosen.speed > 0 && !(time >= follower.duration); // backwards is done by seeking
  if (!follower.seeking && Math.abs(follower.currentTime - time) > (running ? 0.2 : 0.02)) follower.currentTime = time;
  follower.playbackRate = Math.min(8, Math.max(0.125, Math.abs(chosen.speed) * leader.playbackRate));
  if (running) follower.play().catch(() => {});
  else follower.pause();
}

for (const event of ["playing", "pause", "seeked", "timeupdate"]) leader.addEventListener(event, follow);
for (const [player, side] of [[leader, "query"], [follower, "reference"]]) {
  player.onerror = () => stop(`This browser cannot play the ${side}, or the file has moved.`);
}
find("#play").onclick = () => play(chosen.query.span[0]);

// The list

const byPlace = (name) => (a, b) =>
  videos[a[name].video].name.localeCompare(videos[b[name].video].name) || a[name].span[0] - b[name].span[0];
const orders = {
  best: (a, b) => b.accepted - a.accepted || b.score - a.score,
  worst: (a, b) => a.score - b.score,
  longest: (a, b) => length(b.query) - length(a.query),
  query: byPlace("query"),
  ref: byPlace("ref"),
};

function filter() {
  const least = find("#least").valueAsNumber;
  const words = find("#words").value.toLowerCase();
  rows.forEach((row, n) => (row.hidden = matches[n].score < least || !row.textContent.toLowerCase().includes(words)));
  find("#least-shown").value = least.toFixed(2);
  find("#count").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

find("#order").onchange = ({ target }) => {
  const order = [...matches.keys()].sort((a, b) => orders[target.value](matches[a], matches[b]));
  find("#matches tbody").replaceChildren(...order.map((n) => rows[n]));
};
find("#least").oninput = find("#words").oninput = filter;
find("#filters").onsubmit = (event) => event.preventDefault();
find("#lists").addEventListener("focusin", ({ target }) => target.dataset.match && choose(target.dataset.match));
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.target.matches("input, select, video")) return;
  event.preventDefault();
  const visible = [...document.querySelectorAll("tr[data-match]:not([hidden])")];
  const current = event.target.closest("tr") ?? find("tr[aria-current]");
  visible[visible.indexOf(current) + step]?.focus();
});
filter();
choose(find("tr[data-match]").dataset.match);
