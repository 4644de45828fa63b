"use strict";
// Adds the controls to a page that is already whole. Each figure holds its chart twice, wide and narrow.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const fileOf = (text, type) => URL.createObjectURL(new Blob([text], { type }));
const switchedOff = (figure) => new Set(all(".keys input:not(:checked)", figure).map((box) => box.value));

/** Saves the whole slide, without what is switched off. It copies the chart before anything alters it. */
function offerSlide(figure) {
  const pristine = figure.querySelector(".wide").cloneNode(true);
  const link = figure.querySelector(".save");
  link.addEventListener("click", () => {
    const slide = pristine.cloneNode(true);
    const off = switchedOff(figure);
    all("[data-key]", slide).filter((part) => off.has(part.dataset.key)).forEach((part) => part.remove());
    const paper = slide.querySelector("rect");
    const [width, height] = ["width", "height"].map((side) => paper.getAttribute(side));
    const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, role: "img" };
    Object.entries(attributes).forEach(([name, value]) => slide.setAttribute(name, value));
    const title = document.createElementNS(slide.namespaceURI, "title");
    title.textContent = figure.dataset.title;
    slide.prepend(title);
    link.href = fileOf(new XMLSerializer().serializeToString(slide), "image/svg+xml");
  });
}

function wireSwitches(figure) {
  figure.querySelector(".keys").addEventListener("change", () => {
    const off = switchedOff(figure);
    for (const part of all("[data-key]", figure)) part.classList.toggle("off", off.has(part.dataset.key));
    placeTabStops(figure);
  });
}

const shownMarks = (chart) => all(".mark", chart).filter((mark) => !mark.closest(".off"));

/** A chart is one stop for the Tab key, and the arrow keys move among its marks. */
function placeTabStops(figure) {
  for (const chart of all(".wide, .narrow", figure)) {
    shownMarks(chart).forEach((mark, index) => (mark.tabIndex = index ? -1 : 0));
  }
}

function wireTips() {
  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true, role: "tooltip" });
  document.body.append(tip);
  for (const mark of all(".mark")) {
    // The browser would show its own tooltip as well.
    const title = mark.querySelector("title");
    mark.setAttribute("aria-label", title.textContent);
    mark.setAttribute("role", "img");
    title.remove();
  }
  const show = (event) => {
    const mark = event.target.closest(".mark");
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    const box = mark.getBoundingClientRect();
    const [x, y] = [event.clientX ?? box.x + box.width / 2, event.clientY ?? box.y];
    const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 4;
    tip.style.left = `${scrollX + Math.max(4, Math.min(x - tip.offsetWidth / 2, rightmost))}px`;
    tip.style.top = `${scrollY + Math.max(0, y - tip.offsetHeight - 12)}px`;
  };
  document.addEventListener("pointerover", show);
  document.addEventListener("focusin", show);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") tip.hidden = true;
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!step || !event.target.matches(".mark")) return;
    event.preventDefault();
    const marks = shownMarks(event.target.ownerSVGElement);
    marks[marks.indexOf(event.target) + step]?.focus();
  });
}

/** For each series that has several batches, its marks in one chart. */
function tracksOf(chart) {
  const tracks = new Map();
  for (const mark of all("[data-working]", chart)) {
    const series = mark.dataset.track ?? mark.closest("[data-key]").dataset.key;
    const panel = mark.closest("[data-panel]")?.dataset.panel;
    const name = panel ? `${series} (${panel})` : series;
    if (!tracks.has(name)) tracks.set(name, []);
    tracks.get(name).push(mark);
  }
  return new Map([...tracks].filter(([, marks]) => marks.length > 1));
}

/** A ring that glides to the mark that it is given. */
function haloIn(chart) {
  const halo = document.createElementNS(chart.namespaceURI, "circle");
  halo.setAttribute("class", "halo");
  halo.setAttribute("r", chart.matches(".wide") ? 15 : 10);
  chart.append(halo);
  return (mark) => {
    const [x, y] = mark.dataset.at.split(",");
    halo.style.transform = `translate(${x}px, ${y}px)`;
  };
}

function wireWalker(walker) {
  const [play, slider, choice, batchShown] = ["button", "input", "select", "output"].map((it) => walker.querySelector(it));
  const charts = all(".wide, .narrow", walker.closest("figure"));
  const views = charts.map((chart) => ({ tracks: tracksOf(chart), ring: haloIn(chart) }));
  const [{ tracks }] = views;
  if (!tracks.size) return walker.remove();
  choice.append(...[...tracks.keys()].map((name) => new Option(name, name)));
  const current = (view) => view.tracks.get(choice.value)[slider.valueAsNumber];

  const read = () => {
    const { batch, working } = current(views[0]).dataset;
    batchShown.value = batch;
    slider.setAttribute("aria-valuetext", `batch ${batch}`);
    working.split("|").forEach((text, index) => (all("dd", walker)[index].textContent = text));
    views.forEach((view) => view.ring(current(view)));
    return Number(batch);
  };
  // Every chart follows: larger batches fade, until the slider is at its end.
  const walk = () => {
    const batch = read();
    for (const mark of all("[data-batch]")) {
      mark.classList.toggle("here", Number(mark.dataset.batch) === batch);
      mark.classList.toggle("ahead", Number(mark.dataset.batch) > batch && slider.value !== slider.max);
    }
  };
  const fit = () => (slider.max = tracks.get(choice.value).length - 1);

  let timer;
  const pause = () => {
    timer = clearInterval(timer);
    play.textContent = "Play";
  };
  const advance = () => {
    slider.stepUp();
    walk();
    if (slider.value === slider.max) pause();
  };
  play.addEventListener("click", () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    walk();
    play.textContent = "Pause";
    timer = setInterval(advance, Math.min(900, 12000 / slider.max));
  });
  slider.addEventListener("input", () => (pause(), walk()));
  choice.addEventListener("change", () => (fit(), walk()));
  fit();
  read();
}

document.documentElement.classList.add("live");
all("figure").forEach(offerSlide);
all("figure").forEach(wireSwitches);
all("figure").forEach(placeTabStops);
all(".walker").forEach(wireWalker);
all("[data-csv]").forEach((link) => (link.href = fileOf(link.dataset.csv, "text/csv")));
wireTips();
// Paper cannot be unfolded.
addEventListener("beforeprint", () => all("section details").forEach((fold) => (fold.open = true)));
