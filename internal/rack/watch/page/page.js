// The page polls the server for changes. What the operator looks at is in the
// address (?state=...&filter=...#machine), so Back, Forward and reloading work.

import { $, arrange, element, inUse, setText, setTextOrHide } from "./dom.js";
import { STATES, age, compare, hardwareID, matches, name, percent, status } from "./machine.js";

const MAX_ROWS = 1000;
const FIELDS = ["Serial", "UUID", "Model", "MACs", "Address", "Fleet", "Last report"];

const machines = new Map();
const rows = new Map();
let epoch = "", revision = 0, now = 0; // now is the server's time, like the times in reports
let opened = ""; // the machine in the detail pane
let detailRequests = 0;

const selected = () => location.hash.slice(1);
const parameter = (key) => new URLSearchParams(location.search).get(key) ?? "";

function addressWith(key, value) {
  const url = new URL(document.URL);
  if (key === "machine") url.hash = value;
  else if (value) url.searchParams.set(key, value);
  else url.searchParams.delete(key);
  return url;
}

function navigate(key, value) {
  const url = addressWith(key, value);
  if (url.href !== document.URL) history.pushState(null, "", url);
  showAddress();
}

async function request(path, method = "GET") {
  // fetch refuses an address that holds a password, so the page's own is not the base.
  const response = await fetch(new URL(path, location.origin + location.pathname), { method, signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function drawCounts() {
  const all = [...machines.values()];
  const count = (state) => all.filter((m) => !state || m.state === state).length;
  for (const bar of $("share").children) bar.style.flexGrow = count(bar.dataset.state);
  for (const button of $("counts").children) {
    const n = count(button.dataset.state);
    setText(button.firstChild, n);
    button.classList.toggle("none", n === 0);
    button.setAttribute("aria-pressed", button.dataset.state === parameter("state"));
  }
}

function newRow(id) {
  const badge = Object.assign(element("span"), { className: "badge" });
  const link = Object.assign(element("a"), { href: `#${id}`, draggable: false });
  const bar = Object.assign(element("progress"), { max: 100, ariaLabel: "Progress" });
  const row = element("tr", ...[[badge], [], [link], [], [bar, element("span")], []].map((children) => element("td", ...children)));
  row.dataset.id = id;
  row.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    // Dragging over text ends with a click too. The Enter key gives one whose detail is 0.
    const selection = getSelection();
    if (event.detail === 0 || selection.isCollapsed || !selection.containsNode(row, true)) navigate("machine", id);
  });
  rows.set(id, row);
  return row;
}

function drawRow(m) {
  const row = rows.get(m.id) ?? newRow(m.id);
  const [state, hostname, serial, model, progress, seen] = row.cells;
  row.dataset.state = m.state;
  row.setAttribute("aria-current", m.id === selected());
  setText(state.firstChild, m.state);
  setText(hostname, m.hostname);
  setText(serial.firstChild, hardwareID(m));
  setText(model, m.product);
  Object.assign(progress.firstChild, { hidden: !percent(m), value: percent(m) });
  setText(progress.lastChild, status(m));
  setText(seen, age(m, now));
  return row;
}

// For a change that the operator did not make, a row in use stays even if it no longer matches.
function drawList(byOperator) {
  drawCounts();
  const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean), only = parameter("state");
  const fixed = new Set([...$("machines").children].filter(inUse));
  const stays = (m) => !byOperator && fixed.has(rows.get(m.id));
  const found = [...machines.values()].filter((m) => stays(m) || ((!only || m.state === only) && matches(m, words))).sort(compare);
  arrange($("machines"), found.filter((m, i) => i < MAX_ROWS || stays(m)).map(drawRow), fixed);
  for (const [id, row] of rows) if (!row.isConnected) rows.delete(id);

  $("empty").hidden = machines.size > 0 || !epoch;
  $("table").hidden = machines.size === 0;
  let note = "";
  if (found.length === 0 && machines.size > 0) note = "No machine matches the filter.";
  else if (found.length > MAX_ROWS) note = `${found.length - MAX_ROWS} more machines are not shown. Use the filter to find them.`;
  setTextOrHide($("note"), note);
}

// drawSummary draws the part of the pane that the list also has, so that they always agree.
function drawSummary() {
  const m = machines.get(selected()), before = opened, hadFocus = $("detail").contains(document.activeElement);
  opened = m?.id ?? "";
  $("detail").hidden = !m;
  if (!m) {
    if (hadFocus) (rows.get(before)?.querySelector("a") ?? $("filter")).focus();
    return;
  }
  $("detail").dataset.state = m.state;
  setText($("name"), name(m));
  setText($("state"), m.state);
  setTextOrHide($("message"), status(m));
  const fleet = [m.fleet, m.commit?.slice(0, 12)].filter(Boolean).join(" at ");
  [m.serial, m.uuid, m.product, m.macs?.join(", "), m.address, fleet, age(m, now)].forEach((value, i) => {
    const field = $("fields").children[i];
    field.hidden = !value;
    setText(field.lastChild, value);
  });
  $("record").hidden = !m.erasures;
  setText($("erasures"), m.erasures?.map((e) => `${e.disk} (serial ${e.serial || e.wwn || "unknown"}), method ${e.method}: ${e.result}`).join("\n"));
  Object.assign($("facts"), { hidden: !m.facts_file, href: `api/machines/${m.id}/facts` });
  if (opened !== before) {
    drawDetail({ plan: "Loading" });
    setText($("copy"), "Copy");
    $("error").hidden = true;
    $("name").focus();
  }
}

function drawDetail({ row, plan }) {
  if ($("row").textContent !== (row?.line ?? "")) setText($("copy"), "Copy");
  $("paste").hidden = !row;
  setText($("header"), row?.header);
  setText($("row"), row?.line);
  setTextOrHide($("added"), row?.added && `This row needs a new column. Add "${row.added}" to the end of the file's header.`);
  setText($("plan"), plan || "The machine has not sent a plan.");
}

let detailIsStale = false;

async function loadDetail() {
  const id = opened, number = ++detailRequests;
  detailIsStale = false;
  try {
    const detail = id && (await request(`api/machines/${id}`));
    if (detail && number === detailRequests) drawDetail(detail);
  } catch {
    detailIsStale = true; // The next poll tries again.
  }
}

function showAddress() {
  if ($("filter").value !== parameter("filter")) $("filter").value = parameter("filter");
  drawList(true);
  drawSummary();
  loadDetail();
}

function drawConnection(state, text) {
  $("link").dataset.state = state;
  setText($("link"), text);
}

async function poll() {
  try {
    const answer = await request(`api/machines?epoch=${epoch}&since=${revision}`);
    if (answer.epoch !== epoch) machines.clear();
    ({ epoch, revision } = answer);
    now = Date.parse(answer.now);
    for (const m of answer.machines) machines.set(m.id, m);
    drawList(false);
    drawSummary();
    // Any machine can change the suggested row, by having the same serial.
    if (detailIsStale || answer.machines.length > 0) await loadDetail();
    drawConnection("booted", "Live");
  } catch {
    drawConnection("failed", "Not connected; trying again");
  }
  setTimeout(poll, 1000);
}

async function forget() {
  const id = opened;
  try {
    await request(`api/machines/${id}`, "DELETE");
    machines.delete(id);
    navigate("machine", "");
  } catch (error) {
    setTextOrHide($("error"), `Cannot forget this machine: ${error.message}`);
  }
}

for (const state of ["", ...STATES]) {
  const button = element("button", element("b", "0"), state || "all");
  button.dataset.state = state;
  button.addEventListener("click", () => navigate("state", parameter("state") === state ? "" : state));
  $("counts").append(button);
  if (state) $("share").appendChild(element("div")).dataset.state = state;
}
$("fields").append(...FIELDS.map((label) => element("div", element("dt", label), element("dd"))));
const isLocal = /^(localhost|127\..*|\[::1?\]|0\.0\.0\.0)$/.test(location.hostname);
setText($("origin"), isLocal ? location.origin.replace(location.hostname, "THIS-HOST") : location.origin);

$("filter").addEventListener("input", () => {
  drawList(true);
  history.replaceState(null, "", addressWith("filter", $("filter").value));
});
$("close").addEventListener("click", () => navigate("machine", ""));
$("forget").addEventListener("click", forget);
$("copy").addEventListener("click", () => {
  // The newer clipboard API is missing from a page served without TLS.
  getSelection().selectAllChildren($("row"));
  setText($("copy"), document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && opened) navigate("machine", "");
});
addEventListener("popstate", showAddress);
showAddress();
poll();
