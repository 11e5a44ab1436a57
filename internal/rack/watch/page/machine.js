// How a machine is named, described and found.

// The order of the list: machines that need an operator come first.
export const STATES = ["failed", "overdue", "refused", "unknown", "silent", "retiring", "installing", "starting", "installed", "booted", "kept", "retired"];

export const hardwareID = (m) => m.serial || m.macs?.[0] || m.uuid || m.address || m.id;
export const name = (m) => m.hostname || hardwareID(m);
const isWriting = (m) => ["installing", "retiring"].includes(m.state);
export const percent = (m) => (isWriting(m) && m.percent) || 0;

// status is the machine's progress, or the reason for its state.
export function status(m) {
  if (isWriting(m)) return [m.stage, m.percent && `${m.percent}%`].filter(Boolean).join(" ");
  return m.message || (m.confirm && ["installed", "kept"].includes(m.state) ? "waiting for its first boot" : "");
}

export function age(m, now) {
  const seconds = (now - Date.parse(m.seen)) / 1000;
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return "now";
}

const withoutPunctuation = (text) => text.replace(/[-:.{}]/g, "");

// Firmware and BMCs disagree about the byte order of a UUID's first three groups.
const swapped = (uuid) => uuid.split("-").map((group, i) => (i < 3 ? group.match(/../g)?.reverse().join("") : group)).join("");

export function matches(m, words) {
  const ids = [m.uuid, m.uuid && swapped(m.uuid), ...(m.macs ?? [])].join(" ").toLowerCase();
  const text = [m.state, m.hostname, m.serial, m.product, m.address, m.fleet, m.commit, status(m), ids].join(" ").toLowerCase();
  // An IP address without its dots could look like a part of a MAC.
  const isID = (word) => !/^[\d.]*\.\d{0,3}$/.test(word) && withoutPunctuation(word).length >= 4;
  return words.every((word) => text.includes(word) || (isID(word) && withoutPunctuation(ids).includes(withoutPunctuation(word))));
}

const collator = new Intl.Collator(undefined, { numeric: true });

export const compare = (a, b) =>
  STATES.indexOf(a.state) - STATES.indexOf(b.state) || collator.compare(name(a), name(b)) || collator.compare(a.id, b.id);
