const { videos, matches } = data;
const rows = [...document.querySelectorAll("#matches tbody tr")];
const players = new Players(find("#players"), find("#play-note"));
const viewer = new Viewer();
let chosen;

const length = (side) => side.span[1] - side.span[0];
const refTime = (match, time) => {
  const share = (time - match.query.span[0]) / length(match.query);
  return match.ref.span[0] + (match.speed > 0 ? share : 1 - share) * length(match.ref);
};

// The chosen match

function show(number) {
  chosen = matches[number];
  players.stop();
  if (!chosen) return;
  const parts = Object.entries(chosen.scores).map(([kind, score]) => `${kind} ${score ? score.toFixed(2) : "none"}`);
  const verdict = `${chosen.accepted ? "Score" : "Rejected at"} ${chosen.score.toFixed(2)} (${parts.join(", ")})`;
  const judged = [verdict, chosen.changes].filter(Boolean).join(": ");
  find("#verdict").textContent = chosen.identical ? "The two files are identical, byte for byte" : judged;
  const siblings = matches.filter((one) => one.query.video === chosen.query.video && one.ref.video === chosen.ref.video);
  showSide("query", siblings);
  showSide("ref", siblings);
  Object.assign(find("#ref .entry"), { textContent: chosen.catalogue, hidden: !chosen.catalogue });
  showPlots(siblings);
  const offline = [chosen.query, chosen.ref].some((side) => !videos[side.video].url);
  players.stop(offline ? "A file is offline or has changed. Its stills, if any, are the index's." : "Or click a still.");
  find("#play").disabled = offline;
}

function showSide(name, siblings) {
  const side = chosen[name];
  const share = Math.min(100, Math.round((100 * length(side)) / side.seconds)) || "<1";
  find(`#${name} .name`).textContent = videos[side.video].path;
  find(`#${name} .span`).textContent = `${side.span.map(clock).join("-")}, ${share}% of ${clock(side.seconds)}`;
  const spans = siblings.filter((match) => match.accepted || match === chosen).map((match) => {
    const span = make("span", { className: match === chosen ? "chosen" : "", title: match[name].span.map(clock).join("-") });
    span.style.left = percent(match[name].span[0] / side.seconds);
    span.style.width = percent(length(match[name]) / side.seconds);
    span.onclick = () => chooser.refresh(chooser.order.includes(matches.indexOf(match)) ? matches.indexOf(match) : undefined);
    return span;
  });
  find(`#${name} .timeline`).replaceChildren(...spans);
  const stills = side.stills.map(({ time, picture }, n) => {
    const label = make("small", { className: "badge" }, clock(time), picture?.gain > 1 ? ", brightened" : "");
    const onclick = () => (find("#play").disabled ? enlarge(n) : play(chosen.query.stills[n].time));
    const still = make("button", { type: "button", className: "pane", title: `Play from ${clock(time)}`, onclick });
    still.append(picture ? Viewer.sheet(picture, side.box) : "no picture", label);
    return make("div", {}, still, make("button", { type: "button", className: "enlarge", onclick: () => enlarge(n) }, "Enlarge"));
  });
  find(`#${name} .stills`).replaceChildren(...stills);
}

function enlarge(n) {
  viewer.clear();
  const panes = [chosen.query, chosen.ref].map(({ stills, box }, side) => {
    const [left, right] = side && chosen.changes.includes("mirrored") ? [box[2], box[0]] : [box[0], box[2]];
    return viewer.pane({ picture: stills[n].picture, box, placement: [[right - left, 0, left], [0, box[3] - box[1], box[1]]] });
  });
  find("#enlarged .panes").replaceChildren(...panes);
  find("#enlarged").showModal();
  viewer.layOut();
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

function play(time) {
  const match = chosen;
  players.play({
    videos: [videos[match.query.video], videos[match.ref.video]],
    span: match.query.span,
    otherTime: (moment) => refTime(match, moment),
    speed: match.speed,
    caption: "Query on the left, reference on the right.",
  }, time);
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

const texts = rows.map((row) => row.textContent.toLowerCase());

function arrange() {
  const least = find("#least").valueAsNumber;
  const words = find("#words").value.toLowerCase();
  const order = orders[find("#order").value];
  find("#least-shown").value = least.toFixed(2);
  const shown = [...matches.keys()].filter((n) => (matches[n].identical || matches[n].score >= least) && texts[n].includes(words));
  return shown.sort((a, b) => order(matches[a], matches[b]));
}

const chooser = new Chooser(find("#matches tbody"), rows, find("#filters"), arrange, show);
chooser.start();
