/** The acceptance record, as Chromium shows and prints it. */
import { range } from "../../lib/base/lists.ts";
import { VERSION } from "../../lib/base/version.ts";
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { folderOf, node, TO_GET } from "../support/fleets.ts";
import { output, tempDir, tempFile, testWith } from "../support/harness.ts";
import { hostile, snapshotText, unplug } from "../support/machines.ts";

const NEEDS = ["root", "bwrap", "chromium", "pdftotext"];

const ISOLATION = "--dev-bind / / --unshare-net --unshare-pid --die-with-parent --proc /proc";

function chromium(...args) {
  const profile = tempDir();
  const options = `--headless --no-sandbox --disable-gpu --user-data-dir=${profile}`;
  return output([...`bwrap ${ISOLATION} chromium ${options}`.split(" "), ...args], {
    env: { HOME: profile },
  });
}

/** What `look` returns for the page's document. The page allows no script, so a frame holds it. */
async function inspect(path, look) {
  const script = `onload = () => document.body.textContent =
    encodeURIComponent(JSON.stringify((${look})(frames[0].document)))`;
  const outer = tempFile(`<script>${script}</script><iframe src="${path}"></iframe>`, "outer.html");
  const dom = await chromium("--allow-file-access-from-files", "--dump-dom", `file://${outer}`);
  return JSON.parse(decodeURIComponent(/<body>(.*)<\/body>/s.exec(dom)[1]));
}

async function printed(path) {
  await chromium("--no-pdf-header-footer", `--print-to-pdf=${path}.pdf`, `file://${path}`);
  return (await output(["pdftotext", "-layout", `${path}.pdf`, "-"])).replace(/ +/g, " ");
}

async function record(topo, files, options = "") {
  const path = `${tempDir()}/record.html`;
  const { code } = await topo(`fleet ${await folderOf(files)} -o ${path} ${options}`);
  return { code, path };
}

const silence = (host, reason) =>
  `[[silence]]\ncheck = "pcie-width"\nhosts = "${host}"\nreason = "${reason}"\nuntil = 2999-01-31\n`;

testWith(NEEDS, "the record shows and prints every node, finding and part", async (topo) => {
  const narrow = (it) => it.gpus[5].trained.width = 8;
  const policy = tempFile(
    `[[nodes]]\nproduct = "H100"\ngpus = 8\n${silence("n2", "riser A")}${silence("n3", "riser B")}`,
  );
  const files = {
    a: node("n1", (it) => it.gpus[0].gpu.serial = "0012345678901"),
    b: node("n2", (it) => [narrow(it), TO_GET.fail(it)]),
    c: node("n3", (it) => [narrow(it), it.kernel = "6.8.0-99-generic"]),
    d: node("n4", TO_GET.unknown),
    e: node("n5", TO_GET.warn),
    f: node("t1", undefined, "gb200"),
    cut: "{",
  };
  const today = () => new Date().toISOString().slice(0, 10);
  const before = today();
  const { code, path } = await record(topo, files, `--policy ${policy} --hosts n[1-6] --skip acs`);
  equal(code, 1);
  const { grid, marks } = await inspect(path, (page) => ({
    grid: [...page.querySelectorAll(".grid")].map((it) =>
      [it.classList[1], ...[...it.children].map((tile) => tile.innerText.split("/").pop())].join()
    ),
    marks: [...page.querySelectorAll("svg")].map((it) => it.textContent.match(/^\s*n\d|\S+ ✗.*/g)),
  }));
  deepEqual(grid, [
    "missing,n6",
    "unreadable,cut",
    "fail,n2",
    "unknown,n4",
    "warn,n5",
    "pass,n1,n3 ≠,t1",
  ]);
  deepEqual(marks.map((texts) => texts.map((it) => it.trim())), [["n2", "GPU2 ✗ gpu-memory"]]);

  const text = await printed(path);
  match(text, new RegExp(`Date (${before}|${today()})`));
  for (
    const expected of [
      `topo ${VERSION}`,
      policy,
      "H100: gpus = 8",
      "--skip acs",
      "6.8.0-99-generic",
      "The only node of this product",
      "GPU2 has had 1 uncorrectable",
      "Until 2999-01-31: riser A",
      "Until 2999-01-31: riser B",
      "NUMA node 1",
      "0012345678901",
    ]
  ) ok(text.includes(expected), expected);
  doesNotMatch(text, /folded/);
  doesNotMatch(text, /standard: x16/, "a silenced link is no difference");
});

testWith([], "a record with a node of unknown health does not say that it passed", async (topo) => {
  const { code, path } = await record(topo, { a: node("n1"), b: node("n2", TO_GET.unknown) });
  equal(code, 0);
  match(Deno.readTextFileSync(path), /<strong>UNKNOWN</);
});

testWith([], "a node that shows no GPU is not counted as one of a product", async (topo) => {
  const bare = node("n3", (it) => [...it.gpus].forEach((gpu) => unplug(it, gpu)));
  const { path } = await record(topo, { a: node("n1"), b: node("n2"), c: bare });
  match(Deno.readTextFileSync(path), />2 × NVIDIA H100[^<]*, and 1 other node compared with that</);
});

testWith(NEEDS, "hostile names stay text, and the record refers only to itself", async (topo) => {
  const markup = `"></svg></title><img src=x><b id=nodes>`;
  const marked = node(markup, (it) => [it.gpus[2].gpu.serial = markup, TO_GET.fail(it)]);
  const { path } = await record(topo, { a: hostile(), b: marked, "<img src=x>": "{" });
  const found = await inspect(path, (page) => {
    const all = (selector) => [...page.querySelectorAll(selector)];
    const ids = all("[id]").map(({ id }) => id);
    return {
      foreign: all("img, b, x, script, link, [src]").length,
      repeatedIds: ids.length - new Set(ids).size,
      strayLinks: all("[href]").filter((it) => !ids.includes(it.getAttribute("href").slice(1))),
      policy: page.head.querySelector("[http-equiv=Content-Security-Policy]").content,
      cells: all("td, svg > title").map(({ textContent }) => textContent),
      pictures: all("svg").length,
    };
  });
  deepEqual([found.foreign, found.repeatedIds, found.strayLinks, found.pictures], [0, 0, [], 2]);
  match(found.policy, /^default-src 'none'/);
  ok(found.cells.includes(markup));
  ok(found.cells.some((it) => it.includes("`id` <x>&amp; |")));
});

testWith(NEEDS, "a large record holds everything, and says what it folds", async (topo) => {
  const failing = await snapshotText(node("NAME", (it) => [it.kernel = "NAME", TO_GET.fail(it)]));
  const files = range(120).map((n) => [n, failing.replaceAll("NAME", `n${n}`)]);
  const { path } = await record(topo, Object.fromEntries(files));
  const counts = await inspect(
    path,
    (page) =>
      [".grid a", "svg", "[open] svg", "table.parts", "[open] table.parts", "#differences tbody tr"]
        .map((selector) => page.querySelectorAll(selector).length),
  );
  deepEqual(counts, [120, 120, 10, 120, 0, 119]);
  const opened = await inspect(path, (page) => {
    [...page.querySelectorAll(".grid a")].find((it) => it.innerText.startsWith("n77")).click();
    return page.querySelector(":target").closest("details[open]").querySelector("svg title")
      .textContent;
  });
  equal(opened, "n77");
  const text = await printed(path);
  for (const said of [/69 more, folded/, /The first 10 of 120 nodes/, /serials is folded/]) {
    match(text, said);
  }
  ok(text.split("\f").length < 25);
});
