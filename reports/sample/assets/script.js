/* Written by `wavegauge report` as assets/script.js */
// The pages are whole without this script. It adds the theme switch, sorting, filtering, tips and the buttons.
"use strict";

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} within
 * @returns {T[]}
 */
function all(selector, kind, within = document) {
  return [...within.querySelectorAll(selector)].flatMap((element) => (element instanceof kind ? [element] : []));
}

/**
 * Reads the chosen theme, or chooses one. A browser may forbid storage, and the choice then lasts for the page.
 * @param {string} [chosen]
 */
function applyTheme(chosen) {
  const root = document.documentElement.dataset;
  try {
    root.theme = chosen ?? localStorage.getItem("wavegauge-theme") ?? "";
    if (chosen) localStorage.setItem("wavegauge-theme", chosen);
  } catch {
    root.theme = chosen ?? "";
  }
}

/** @param {HTMLButtonElement} button */
function switchThemes(button) {
  button.hidden = false;
  button.onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    applyTheme((document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark");
  };
}

/**
 * Sorts and filters as the address says: `?q=words&sort=column`, with a minus before the column for descending.
 * @param {HTMLTableElement} table
 */
function arrange(table) {
  const [input] = all("#filter", HTMLInputElement);
  const [output] = all(".filter output", HTMLOutputElement);
  const [body] = table.tBodies;
  if (!input?.parentElement || !output || !body) return;
  const heads = all("thead th", HTMLTableCellElement, table);
  const names = heads.map((head) => head.textContent);
  const rows = [...body.rows].map((row) => {
    return { row, text: [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase() };
  });
  const query = new URLSearchParams(location.search);
  const collator = new Intl.Collator("en", { numeric: true });

  const sort = () => {
    const wanted = query.get("sort") ?? "";
    const sign = wanted.startsWith("-") ? -1 : 1;
    const column = wanted ? names.indexOf(wanted.replace(/^-/, "")) : -1;
    heads.forEach((head, index) => {
      head.ariaSort = index === column ? (sign > 0 ? "ascending" : "descending") : null;
    });
    if (column < 0) return;
    const isNumeric = heads[column]?.classList.contains("n");
    const keyed = rows.map(({ row }) => {
      const key = row.cells[column]?.dataset.v ?? row.cells[column]?.textContent ?? "";
      return { row, key, number: Number(key.replaceAll(",", "")) };
    });
    // Empty cells go last either way.
    keyed.sort((a, b) => {
      return Number(!a.key) - Number(!b.key) || sign * (isNumeric ? a.number - b.number : collator.compare(a.key, b.key));
    });
    body.replaceChildren(...keyed.map(({ row }) => row));
  };
  const filter = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const { row, text } of rows) row.hidden = !words.every((word) => text.includes(word));
    output.value = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length}`;
    for (const link of all(".pager a", HTMLAnchorElement)) link.search = query.toString();
  };
  /** @type {(name: string, value: string) => void} */
  const remember = (name, value) => {
    if (value) query.set(name, value);
    else query.delete(name);
    const address = new URL(location.href);
    address.search = query.toString();
    history.replaceState(null, "", address);
  };

  for (const head of heads.filter((cell) => cell.textContent)) {
    const button = Object.assign(document.createElement("button"), { textContent: head.textContent });
    head.replaceChildren(button);
    button.onclick = () => {
      const descends = head.ariaSort ? head.ariaSort === "ascending" : head.classList.contains("n");
      remember("sort", (descends ? "-" : "") + head.textContent);
      sort();
    };
  }
  input.parentElement.hidden = false;
  input.value = query.get("q") ?? "";
  input.oninput = () => {
    remember("q", input.value);
    filter();
  };
  sort();
  filter();
}

/** @param {HTMLButtonElement} button */
function copyMarkdown(button) {
  const [source] = all("#markdown", HTMLTextAreaElement);
  if (!source) return;
  button.hidden = false;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(source.value);
      button.textContent = "Copied";
    } catch {
      source.hidden = false;
      source.select();
      button.textContent = "Copy the text below";
    }
  };
}

/**
 * Gives a chart its tips, its arrow keys and its button to save it.
 * @param {SVGSVGElement} chart
 * @param {HTMLElement} tip
 */
function enliven(chart, tip) {
  const spots = all(".spots a", SVGAElement, chart);
  for (const spot of spots) {
    // The browser's own tip would come late, and twice.
    spot.ariaLabel = spot.textContent;
    spot.querySelector("title")?.remove();
    const show = () => {
      tip.textContent = spot.ariaLabel;
      tip.hidden = false;
      const { left, top, bottom } = spot.getBoundingClientRect();
      const above = top - tip.offsetHeight - 4;
      tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 24))}px`;
      tip.style.top = `${bottom + 28 + tip.offsetHeight < innerHeight ? bottom + 26 : above}px`;
    };
    spot.onpointerenter = spot.onfocus = show;
    spot.onpointerleave = spot.onblur = () => (tip.hidden = true);
  }
  chart.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    const current = spots.findIndex((spot) => spot === document.activeElement);
    spots.at(current < 0 ? Math.min(step, 0) : (current + step) % spots.length)?.focus();
    event.preventDefault();
  };
  const save = Object.assign(document.createElement("button"), { textContent: "Save", title: "Save this chart as SVG" });
  chart.after(save);
  save.onclick = () => {
    const copy = /** @type {SVGSVGElement} */ (chart.cloneNode(true));
    copy.querySelector(".spots")?.remove();
    copy.setAttribute("width", String(Math.max(640, chart.viewBox.baseVal.width)));
    const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
    const download = `${chart.ariaLabel?.replace(/\W+/g, "-").slice(0, 100)}.svg`;
    Object.assign(document.createElement("a"), { href, download }).click();
  };
}

applyTheme();
addEventListener("DOMContentLoaded", () => {
  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
  document.body.append(tip);
  all("#theme", HTMLButtonElement).forEach(switchThemes);
  all("#sortable", HTMLTableElement).forEach(arrange);
  all("#copy", HTMLButtonElement).forEach(copyMarkdown);
  all(".chart svg", SVGSVGElement).forEach((chart) => enliven(chart, tip));
});
