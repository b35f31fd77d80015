"use strict";
// Audited text reaches the page only as text nodes, never as markup.

const { summaries, findings } = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["confirmed", "conditional", "candidate", "undecided", "refuted"];
const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sum = (value) => summaries.reduce((total, summary) => total + value(summary), 0);
const where = (place) => `${place.file}:${place.line}`;
const causes = (some) => [...groupBy(some, (finding) => `${finding.project}/${finding.cause}`).values()];
const withVerdict = (some, verdict) => some.filter((finding) => finding.verdict === verdict);
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function drawHeader() {
  const subject = summaries.length === 1 ? summaries[0].project : counted(summaries.length, "project");
  const candidates = withVerdict(findings, "candidate").length;
  const bugs = causes(withVerdict(findings, "confirmed")).length;
  const failed = summaries.filter((summary) => summary.failure).length;
  const result = candidates ? counted(candidates, "candidate") : counted(bugs, "confirmed bug");
  byId("headline").textContent = `${result} in ${subject}`;
  document.title = `habeas: ${subject}`;
  byId("coverage").textContent =
    `Analysed ${sum((s) => s.functions.analysed).toLocaleString("en")} of ` +
    `${counted(sum((s) => s.functions.total), "function")}.` +
    (failed ? ` ${counted(failed, "audit")} failed: see “Not analysed”.` : "");
}

// Each of `names` gets a row, even with no finding.
function drawChart(id, key, names = []) {
  const rows = new Map([...names.map((name) => [name, []]), ...groupBy(findings, key)]);
  const groups = [...rows].sort((a, b) => b[1].length - a[1].length);
  for (const [name, members] of groups) {
    const bar = element("div", "bar");
    const parts = VERDICTS.map((verdict) => [verdict, withVerdict(members, verdict).length]).filter(([, n]) => n);
    for (const [verdict, count] of parts) {
      const part = element("span", verdict);
      part.style.width = `${(100 * count) / groups[0][1].length}%`;
      bar.append(part);
    }
    bar.setAttribute("role", "img");
    bar.title = parts.map(([verdict, count]) => `${count} ${verdict}`).join(", ") || "no findings";
    byId(id).append(element("span", "", name), bar, element("span", "total", members.length.toLocaleString("en")));
  }
}

function drawStep(step, finding) {
  const place = element("span", "place", `${where(step)} in ${step.function}`);
  const item = element("li", "", ...prose(step.note), place);
  if (step.excerpt) {
    const isFault = where(step) === where(finding.place);
    const lines = step.excerpt.lines.map((text, index) => {
      const number = step.excerpt.first_line + index;
      const line = element("span", "line", text);
      line.dataset.number = number;
      if (number === step.line) line.classList.add(isFault ? "fault" : "marked");
      return line;
    });
    item.append(element("pre", "", ...lines));
  }
  return item;
}

function drawBody([finding, ...sameCause]) {
  const facts = [
    ["Why", finding.reason],
    ["Entry", finding.entry],
    ["Made to fail", finding.injected.join("; ")],
    ["Model", finding.model.map(({ name, value }) => `${name} = ${value}`).join(", ")],
    ["Same cause", sameCause.map((other) => `${where(other.place)} (${other.verdict})`).join(", ")],
    ["Waived", finding.waiver === "baseline" ? "It is in the baseline" : finding.waiver && finding.waiver.ignored],
    ["Id", finding.id],
  ].filter(([, text]) => text);
  const body = element(
    "div",
    "body",
    element("dl", "", ...facts.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", ...prose(text))])),
    element("ol", "", ...finding.trace.map((step) => drawStep(step, finding))),
  );
  const command = finding.bundle && shellWord(`./${finding.bundle}/run.sh`);
  const blocks = command ? [{ name: "Reproduce, from this page's folder", text: command }] : [];
  for (const { name, text } of [...blocks, ...finding.attachments]) {
    body.append(element("h3", "", name), element("pre", "", text));
  }
  return body;
}

// A body is drawn when it is first opened, which keeps a long report quick.
function drawFinding(group) {
  const [finding] = group;
  const project = summaries.length > 1 ? `${finding.project}: ` : "";
  const remarks = [group.length > 1 && `and ${counted(group.length - 1, "other place")}`, finding.waiver && "waived"];
  const summary = element(
    "summary",
    "",
    element("span", "verdict", finding.verdict),
    element("strong", "", finding.kind),
    element("span", "place", `${project}${where(finding.place)} in ${finding.place.function}`),
    element("span", "quiet", remarks.filter(Boolean).join(", ")),
    element("span", "message", ...prose(finding.message)),
  );
  const details = element("details", `finding ${finding.verdict}`, summary);
  details.addEventListener("toggle", () => details.append(drawBody(group)), { once: true });
  return details;
}

const searchable = new Map(
  findings.map((f) => [f, [f.id, f.kind, where(f.place), f.place.function, f.message, f.reason].join(" ").toLowerCase()]),
);
let matching = [];

function drawMore() {
  const list = byId("findings");
  const page = matching.slice(list.children.length, list.children.length + PAGE_SIZE).map(drawFinding);
  list.append(...page);
  byId("more").hidden = list.children.length === matching.length;
  return page[0];
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const verdicts = [...byId("verdicts").querySelectorAll(":checked")].map((box) => box.value);
  const [kind, project] = [byId("kind").value, byId("project").value];
  const chosen = findings.filter(
    (finding) =>
      verdicts.includes(finding.verdict) &&
      (!kind || finding.kind === kind) &&
      (!project || finding.project === project) &&
      words.every((word) => searchable.get(finding).includes(word)),
  );
  matching = causes(chosen);
  byId("count").textContent =
    `${chosen.length.toLocaleString("en")} of ${counted(findings.length, "finding")}, ` +
    `with ${counted(matching.length, "root cause")}`;
  byId("findings").replaceChildren();
  return drawMore();
}

function drawFilters() {
  for (const key of ["kind", "project"]) {
    byId(key).append(...[...new Set(findings.map((finding) => finding[key]))].sort().map((name) => new Option(name, name)));
  }
  for (const verdict of VERDICTS.filter((verdict) => withVerdict(findings, verdict).length)) {
    const box = Object.assign(element("input"), { type: "checkbox", value: verdict, checked: verdict !== "refuted" });
    const count = withVerdict(findings, verdict).length.toLocaleString("en");
    byId("verdicts").append(element("label", verdict, box, `${verdict} ${count}`));
    byId("legend").append(element("span", verdict, verdict));
  }
  byId("filters").addEventListener("input", applyFilters);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => drawMore().firstChild.focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
}

// A failed audit has no counters, and one without stage two has none of that stage's.
function cutsOf({ stage_one: one, stage_two: two }) {
  const cuts = [];
  if (one) {
    cuts.push(
      [one.cut_functions.length, "very large function", `with abstract calls and loops: ${one.cut_functions.join(", ")}`],
      [one.solving.unsolved + one.dropped_flows, "flow", "left unsolved by stage one's budgets"],
    );
  }
  if (two && two.cut) cuts.push([two.cut.explorations + two.cut.replays, "attempt", "to reproduce cut by stage two's budget"]);
  return cuts.filter(([count]) => count).map(([count, noun, rest]) => `${counted(count, noun)} ${rest}`);
}

function drawGaps() {
  for (const summary of summaries) {
    const { project, failure, problems, functions, units } = summary;
    const [functionsLeft, unitsLeft] = [functions, units].map(({ total, analysed }) => total - analysed);
    const texts = [failure, ...problems, ...cutsOf(summary)].filter(Boolean);
    const isWhole = !functionsLeft && !unitsLeft;
    if (isWhole && !texts.length) continue;
    const missing = `${counted(unitsLeft, "unit")} and ${counted(functionsLeft, "function")} left out`;
    const left = isWhole ? counted(texts.length, "remark") : missing;
    const title = element("summary", "", `${project}: ${failure ? "the audit failed" : left}`);
    const details = element("details", "", title, element("pre", "", texts.join("\n")));
    details.open = Boolean(failure) || summaries.length === 1;
    byId("gaps").append(details);
  }
  if (!byId("gaps").children.length) byId("gaps").append(element("p", "quiet", "No unit or function was left out."));
}

drawHeader();
drawChart("by-kind", (finding) => finding.kind);
drawChart("by-project", (finding) => finding.project, summaries.filter((s) => !s.failure).map((s) => s.project));
byId("charts").hidden = !findings.length;
byId("by-project").parentElement.hidden = byId("project").hidden = summaries.length === 1;
drawFilters();
drawGaps();
const first = applyFilters();
if (first) first.open = true;
