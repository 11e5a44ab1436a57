// Text from a machine is only ever inserted as textContent, never as HTML.

const STATES = ["failed", "refused", "unknown", "silent", "installing", "starting", "installed", "kept"];
const SILENT_AFTER = 120_000; // machines report at least every 45 seconds
const MAX_ROWS = 1000;

const $ = (id) => document.getElementById(id);
const collator = new Intl.Collator(undefined, { numeric: true });
const machines = new Map();
const rows = new Map();
let epoch = "", revision = 0, now = 0; // now is the server's, as the times in reports are
let only = "", selected = location.hash.slice(1);

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Writing the same text again would drop the reader's selection.
function setText(node, text = "") {
  if (node.textContent !== String(text)) node.textContent = text;
}

function optional(node, text) {
  setText(node, text);
  node.hidden = !text;
}

const name = (m) => m.hostname || m.serial || m.macs?.[0] || m.address || m.id;
const busy = (m) => m.state === "installing" || m.state === "starting";
const stateOf = (m) => (busy(m) && now - Date.parse(m.seen) > SILENT_AFTER ? "silent" : m.state);

function age(m) {
  const seconds = Math.max(0, (now - Date.parse(m.seen)) / 1000);
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return "now";
}

function matches(m, words) {
  const text = [stateOf(m), m.hostname, m.serial, m.product, m.address, m.fleet, m.commit, m.stage, m.message, m.macs].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function drawCounts() {
  const all = [...machines.values()].map(stateOf);
  for (const node of [...$("counts").children, ...$("share").children]) {
    const state = node.dataset.state;
    const count = state ? all.filter((s) => s === state).length : all.length;
    if (node.parentNode === $("share")) {
      node.style.flexGrow = count;
      continue;
    }
    setText(node.firstChild, count);
    node.classList.toggle("none", count === 0);
    node.setAttribute("aria-pressed", state === only);
  }
}

function drawRow(m) {
  if (!rows.has(m.id)) {
    const badge = Object.assign(element("span"), { className: "badge" });
    const bar = Object.assign(element("progress"), { max: 100 });
    const cells = [[badge], [], [], [], [bar, element("span")], []].map((children) => element("td", ...children));
    const row = Object.assign(element("tr", ...cells), { tabIndex: 0, onclick: () => select(m.id) });
    row.onkeydown = (event) => event.key === "Enter" && select(m.id);
    rows.set(m.id, row);
  }
  const row = rows.get(m.id);
  const [state, hostname, serial, model, progress, seen] = row.cells;
  const percent = busy(m) ? m.percent : 0;
  row.dataset.state = stateOf(m);
  row.setAttribute("aria-current", m.id === selected);
  setText(state.firstChild, stateOf(m));
  setText(hostname, m.hostname);
  setText(serial, m.serial || m.macs?.[0] || m.address);
  setText(model, m.product);
  Object.assign(progress.firstChild, { hidden: !percent, value: percent || 0 });
  setText(progress.lastChild, m.message || [m.stage, percent && `${percent}%`].filter(Boolean).join(" "));
  progress.title = m.message ?? "";
  setText(seen, age(m));
  return row;
}

function draw() {
  drawCounts();
  const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rank = (m) => STATES.indexOf(stateOf(m));
  const shown = [...machines.values()]
    .filter((m) => (!only || stateOf(m) === only) && matches(m, words))
    .sort((a, b) => rank(a) - rank(b) || collator.compare(name(a), name(b)) || collator.compare(a.id, b.id));
  // Rows that stay in place keep their focus.
  const wanted = new Set(shown.slice(0, MAX_ROWS).map(drawRow));
  for (const row of [...$("machines").children]) if (!wanted.has(row)) row.remove();
  let next = $("machines").firstChild;
  for (const row of wanted) {
    if (row === next) next = row.nextSibling;
    else $("machines").insertBefore(row, next);
  }

  let note = "";
  if (machines.size === 0) note = "No machine has reported yet. Make the boot media with --watch and --watch-token.";
  else if (shown.length === 0) note = "No machine matches.";
  else if (shown.length > MAX_ROWS) note = `${shown.length - MAX_ROWS} more. Use the filter to find them.`;
  optional($("note"), note);
}

async function get(path) {
  // Relative to the address without its password, which fetch would refuse.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function drawDetail() {
  const id = selected;
  const m = machines.has(id) && (await get(`api/machines/${id}`));
  if (id !== selected) return;
  $("detail").hidden = !m;
  if (!m) return;
  $("detail").dataset.state = m.state;
  setText($("name"), name(m));
  setText($("state"), m.state);
  optional($("message"), m.message);
  const fields = Object.entries({
    Serial: m.serial, Model: m.product, MACs: m.macs?.join(", "), Address: m.address,
    Fleet: [m.fleet, m.commit?.slice(0, 12)].filter(Boolean).join(" at "),
  }).filter(([, value]) => value);
  if ($("fields").textContent !== fields.flat().join("")) {
    $("fields").replaceChildren(...fields.flatMap(([key, value]) => [element("dt", key), element("dd", value)]));
  }
  $("paste").hidden = !m.row;
  setText($("header"), m.row?.header);
  setText($("row"), m.row?.line);
  optional($("added"), m.row?.added && `Add the column ${m.row.added} to the file's header too.`);
  setText($("plan"), m.plan || "No plan yet.");
  Object.assign($("facts"), { hidden: !m.facts_file, href: `api/machines/${id}/facts` });
}

function select(id) {
  selected = id;
  history.replaceState(null, "", `#${id}`);
  setText($("copy"), "Copy");
  draw();
  drawDetail().catch(() => ($("detail").hidden = true));
}

async function poll() {
  try {
    const answer = await get(`api/machines?epoch=${epoch}&since=${revision}`);
    if (answer.epoch !== epoch) machines.clear();
    ({ epoch, revision } = answer);
    now = Date.parse(answer.now);
    for (const m of answer.machines) machines.set(m.id, m);
    draw();
    if ($("detail").hidden || answer.machines.some((m) => m.id === selected)) await drawDetail();
    $("link").dataset.state = "installed";
    setText($("link"), "Live");
  } catch {
    $("link").dataset.state = "failed";
    setText($("link"), "Not connected; trying again");
  }
  setTimeout(poll, 1000);
}

for (const state of ["", ...STATES]) {
  const button = element("button", element("b", "0"), state || "all");
  button.dataset.state = state;
  button.onclick = () => {
    only = only === state ? "" : state;
    draw();
  };
  $("counts").append(button);
  if (state) $("share").appendChild(element("div")).dataset.state = state;
}
$("filter").oninput = draw;
$("close").onclick = () => select("");
document.onkeydown = (event) => event.key === "Escape" && select("");
$("copy").onclick = () => {
  // The newer clipboard API is missing from a page served without TLS.
  getSelection().selectAllChildren($("row"));
  setText($("copy"), document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
};
poll();
