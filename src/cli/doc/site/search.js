// The search of `runnel doc`, step for step; search.h describes it.
"use strict";

const search = (() => {
  const topics = CATALOG.map(([name, summary, aliases, keys]) => ({ name, summary, aliases, keys }));
  const [AS_WRITTEN, NAME, START_OF_NAME, IN_NAME, IN_SUMMARY, MISSPELLED] = [0, 1, 3, 5, 7, 8];
  const SHARES_START = 1000;
  const PREFIXES =
    /^(tensorflow\.)?(tf\.)?(compat\.v1\.)?(compat\.v2\.)?(raw_ops\.)?(tensorflow::)?(runnel::)?(ops::)?/;

  function misspelling(query, key, most) {
    let row = Array.from({ length: key.length + 1 }, (_, j) => j);
    let above, secondAbove;
    for (let i = 0; i < query.length; ++i) {
      [secondAbove, above, row] = [above, row, [i + 1]];
      for (let j = 0; j < key.length; ++j) {
        row[j + 1] = Math.min(above[j] + (query[i] !== key[j]), above[j + 1] + 1, row[j] + 1);
        if (i > 0 && j > 0 && query[i] === key[j - 1] && query[i - 1] === key[j])
          row[j + 1] = Math.min(row[j + 1], secondAbove[j - 1] + 1);
      }
      if (Math.min(...row) > most) return Infinity;
    }
    return Math.min(2 * row.at(-1), 2 * Math.min(...row) + 1);
  }

  function sharing(lastKey, name) {
    let shared = 0;
    while (shared < name.length && name[shared] === lastKey[shared]) ++shared;
    return shared >= 5 || name === lastKey ? SHARES_START - shared : Infinity;
  }

  function fitOf(topic, { key, lastKey, words }) {
    const fits = topic.keys.map((name, i) => {
      const at = name.indexOf(key);
      return at < 0 ? Infinity : (name === key ? NAME : at === 0 ? START_OF_NAME : IN_NAME) + (i > 0);
    });
    if (Math.min(...fits) < Infinity) return Math.min(...fits);
    const summary = ` ${topic.summary.toLowerCase()}`;
    if (words.every((word) => summary.includes(` ${word}`))) return IN_SUMMARY;
    const most = Math.min(Math.floor(key.length / 4), 2);
    const loosely = (name) => [MISSPELLED + misspelling(key, name, most), sharing(lastKey, name)];
    return Math.min(...topic.keys.flatMap(loosely));
  }

  const keyOf = (name) => name.toLowerCase().replace(PREFIXES, "").replace(/[^a-z0-9\x80-\uffff]/g, "");
  const writtenAs = (name) => topics.find((t) => t.name === name || t.aliases.includes(name));

  // The matching topics, the best first, each with whether the query is one of its names.
  return (query) => {
    const words = query.toLowerCase().split(/[ _]/).filter(Boolean);
    const parts = { key: keyOf(query), lastKey: keyOf(query.split(".").at(-1)), words };
    if (!parts.key) return [];
    const name = query.replaceAll("tensorflow.", "tf.").replaceAll("()", "");
    const written = writtenAs(name) ?? writtenAs(name.replace(/compat\.v[12]\./g, ""));
    return topics
      .map((topic) => ({ ...topic, fit: topic === written ? AS_WRITTEN : fitOf(topic, parts) }))
      .filter((match) => match.fit < Infinity)
      .sort((a, b) => a.fit - b.fit)
      .map((match) => ({ ...match, isExact: match.fit < START_OF_NAME }));
  };
})();
