/** Damages a text, or one value inside a JSON document, in ways that a seed repeats. */

/** Gives whole numbers below its argument. The generator is xorshift32. */
export function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % Math.max(below, 1);
  };
}

export const oneOf = (random, items) => items[random(items.length)];

// deno-fmt-ignore
const WORDS = [
  "", "0", "1", "-1", "2", "63", "255", "999", "65535", "4294967295", "1e400", "9".repeat(40), "0.5", "NaN",
  "0x", "0xffffffff", "ff", "0-4294967295", "0-9999", "ffffffff:ff:1f.7", "0000:00:00.0", "GPU0", "GPU99", "NV999",
  "X", "SYS", "N/A", "__proto__", "constructor", "toString", "host", "\x1b[2J", "\0", "\ud800", "&#x110000;",
  "<", ">", '"', "\\", "\n", " ", "../..", "a".repeat(5000), " ".repeat(5000), "1 ".repeat(2000),
];
const VALUES = [
  null,
  true,
  false,
  0,
  1,
  2,
  3,
  15,
  16,
  255,
  999,
  -1,
  0.5,
  65535,
  2 ** 32,
  1e19,
  [],
  {},
];

export function mutateText(random, text) {
  const at = random(text.length);
  const [start, end] = [text.lastIndexOf("\n", at) + 1, text.indexOf("\n", at) + 1 || text.length];
  const wordAt = (from) =>
    /[\w.:-]+/.exec(text.slice(from, from + 200)) ?? Object.assign([""], { index: 0 });
  const splice = (from, to, insert) => text.slice(0, from) + insert + text.slice(to);
  const word = wordAt(at);
  const replaceWord = (insert) => splice(at + word.index, at + word.index + word[0].length, insert);
  const elsewhere = text.lastIndexOf("\n", random(text.length)) + 1;
  return oneOf(random, [
    () => text.slice(0, at),
    () => splice(at, at + 1, String.fromCharCode(random(256))),
    () => splice(at, at + random(200), ""),
    () => splice(start, end, ""),
    () => splice(elsewhere, elsewhere, text.slice(start, end)),
    () => replaceWord(oneOf(random, WORDS)),
    () => replaceWord(oneOf(random, WORDS)),
    () => replaceWord(wordAt(random(text.length))[0]),
    () => replaceWord(wordAt(random(text.length))[0]),
  ])();
}

/** Mostly keeps a value's type, so that the damage gets past the schema to the code behind it. */
export function mutateJson(random, document) {
  const places = [];
  const visit = (holder) => {
    for (const key in holder) {
      places.push([holder, key]);
      if (typeof holder[key] === "object") visit(holder[key]);
    }
  };
  visit(document);
  for (let count = 1 + random(6); count > 0; count--) {
    const [holder, key] = oneOf(random, places);
    const value = holder[key];
    const kin = places.filter(([other, name]) => name === key && typeof other[name] !== "object");
    const choice = random(8);
    if (choice === 0 && Array.isArray(holder)) {
      holder.splice(key, random(2), ...random(2) ? [structuredClone(value)] : []);
    } else if (choice === 0) delete holder[key];
    else if (choice < 3 && kin.length > 0) holder[key] = oneOf(random, kin)[0][key];
    else if (typeof value === "string") {
      holder[key] = choice < 6 ? mutateText(random, value) : oneOf(random, WORDS);
    } else holder[key] = structuredClone(oneOf(random, VALUES));
  }
  return JSON.stringify(document);
}
