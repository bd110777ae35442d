// Asks for the glance and the chosen view once a second, and changes only the parts that differ.

const POLL_MS = 1000;
const STALE_MS = 4000;
const element = (id) => document.getElementById(id);
const sources = new WeakMap();

let answeredMs = performance.now();
let answered = false;
let silence = null;
let fanName = "fanwatch";
let held = false;
let shownView = null;

// The answer's text, or null if there is none.
async function ask(address, timeoutMs) {
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(timeoutMs) });
    return response.ok ? await response.text() : null;
  } catch {
    return null;
  }
}

async function showGlance() {
  const now = JSON.parse(await ask("now", STALE_MS));
  answered = now !== null;
  if (!answered) return;
  [answeredMs, silence, fanName] = [performance.now(), now.stale, now.name];
  element("name").textContent = now.name;
  element("time").textContent = now.time;
  element("role").textContent = now.role;
  element("role").hidden = !now.role;
  await show(element("glance"), now.glance);
}

// Counted on this browser's own stopwatch: no two clocks are compared.
function showStaleness() {
  // A browser lets a hidden tab ask only once a minute, so there the wait alone says nothing.
  const waitedMs = document.hidden && answered ? 0 : performance.now() - answeredMs;
  const why = waitedMs > STALE_MS ? `no answer from fanwatch for ${Math.round(waitedMs / 1000)} s` : silence;
  const banner = element("stale");
  banner.hidden = !why;
  banner.textContent = why ? `▲ STALE: ${why}. Nothing below shows the fan as it is now.` : "";
  document.body.classList.toggle("stale", Boolean(why));
  document.title = why ? `STALE: ${fanName}` : fanName;
}

async function showView() {
  const hash = location.hash;
  if (shownView === hash && (held || document.hidden)) return;
  const main = document.querySelector("main");
  const html = await ask(`view?${hash.slice(1)}`, 30000);
  if (hash !== location.hash) return;
  // A view that cannot be fetched must not pass for a current one.
  main.classList.toggle("lost", html === null);
  if (html === null) return;
  if (shownView !== hash) [...main.children].forEach(discard);
  shownView = hash;
  await show(main, html);
}

// One figure at a time, so that the glance and the staleness banner go on while a slow tablet draws.
async function show(root, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const changed = [];
  update(root, template.content, changed);
  for (const figure of changed) {
    if (figure.isConnected) await drawFigure(figure);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

// Makes the children of `shown` like those of `fresh`, and collects the figures that need drawing.
function update(shown, fresh, changed) {
  const parts = [...fresh.children];
  [...shown.children].slice(parts.length).forEach(discard);
  parts.forEach((part, index) => {
    let old = shown.children[index];
    const source = part.outerHTML;
    if (old && sources.get(old) === source) return;
    if (part.matches("section")) {
      old ??= shown.appendChild(document.createElement("section"));
      update(old, part, changed);
    } else if (old?.matches("figure") && old.firstChild.textContent === part.firstChild?.textContent) {
      // The plot stays, and with it the analyst's zoom.
      old.querySelectorAll(":scope > script, :scope > small").forEach(discard);
      old.append(...part.querySelectorAll("script, small"));
      old.querySelector(".plot").style.height = part.querySelector(".plot").style.height;
      changed.push(old);
    } else {
      shown.insertBefore(part, old ?? null);
      if (old) discard(old);
      if (part.matches("figure")) changed.push(part);
      old = part;
    }
    sources.set(old, source);
  });
}

function discard(part) {
  part.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  part.remove();
}

async function repeat(job) {
  try {
    await job();
  } finally {
    setTimeout(repeat, POLL_MS, job);
  }
}

element("hold").addEventListener("click", ({ target }) => {
  held = !held;
  target.ariaPressed = held;
  target.textContent = held ? "Plots held: resume" : "Hold plots";
});
document.addEventListener("visibilitychange", showStaleness);
setInterval(showStaleness, 250);
repeat(showGlance);
// The glance does not wait for plotly.js, which is large.
addEventListener("DOMContentLoaded", () => {
  addEventListener("hashchange", showView);
  repeat(showView);
});
