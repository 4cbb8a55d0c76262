// Which labels to offer for what has been typed, and which of them Enter takes.
const MAX_MATCHES = 8;

// Spellings that the service takes for one label.
function fold(text) {
  return text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
}

export function normalise(text) {
  return fold(text.replace(/[_-]+/g, " "));
}

// How well a name fits, best first.
const [IDENTICAL, SAME, RESPELT, FIRST_WORDS, WHOLE_WORDS, BEGUN, ABBREVIATED, CONTAINING] = Array(8).keys();
// A number, or whole words, may well be a label of their own: "1" beside "10", "spam" beside "not spam".
const TAKEN_UNASKED = [IDENTICAL, SAME, RESPELT, BEGUN, ABBREVIATED];

function fit(name, typed) {
  if (name === typed) return IDENTICAL;
  if (fold(name) === fold(typed)) return SAME;
  const [words, wanted] = [normalise(name), normalise(typed)];
  const parts = wanted.split(" ");
  if (!parts.every((part) => words.includes(part))) return null;
  if (!wanted || !Number.isNaN(Number(typed))) return CONTAINING;
  if (words === wanted) return RESPELT;
  if (words.startsWith(`${wanted} `)) return FIRST_WORDS;
  if (` ${words} `.includes(` ${wanted} `)) return WHOLE_WORDS;
  if (words.startsWith(wanted)) return BEGUN;
  return parts.every((part) => ` ${words}`.includes(` ${part}`)) ? ABBREVIATED : CONTAINING;
}

// `names` are [name, label] pairs, which differ for a former name. Each label is listed once.
function matches(names, typed) {
  const found = names
    .map(([name, label]) => ({ label, fit: fit(name, typed), note: name === label ? "" : `was ${name}` }))
    .filter((match) => match.fit !== null && (typed || !match.note))
    .sort((one, other) => one.fit - other.fit);
  const byLabel = new Map();
  for (const match of found) if (!byLabel.has(match.label)) byLabel.set(match.label, match);
  return [...byLabel.values()].slice(0, MAX_MATCHES);
}

// `known` is the reply of labels/names. Returns the options, and the label to highlight, if any.
export function suggest(known, typed, { isSearch, renaming }) {
  const labels = isSearch || renaming ? known.in_use : (known.allowed ?? known.in_use);
  const names = labels.filter((label) => label !== renaming).map((label) => [label, label]);
  // A rename may take over a former name, which then no longer leads to another label.
  const options = matches(renaming ? names : [...names, ...Object.entries(known.former)], typed);
  if (!typed) return { options };
  const best = options[0]?.fit ?? Infinity;
  const isMeant = isSearch || TAKEN_UNASKED.includes(best);
  if (!isSearch && best > SAME && (renaming || !known.allowed)) {
    options[isMeant ? "push" : "unshift"]({ label: typed, isNew: true });
  }
  return { options, highlighted: isMeant || options[0]?.isNew ? options[0]?.label : undefined };
}
