import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { pairs } from "../../lib/base/lists.ts";
import { drawDot } from "../../lib/report/draw/dot.ts";
import { layOut } from "../../lib/report/draw/layout.ts";
import { sceneOf } from "../../lib/report/draw/scene.ts";
import { drawSvg } from "../../lib/report/draw/svg.ts";
import { output, testWith } from "../support/harness.ts";
import { demo, DEMO_NAMES, hostile, topology } from "../support/machines.ts";

const scene = async (machine) => sceneOf(await topology(machine));

Deno.test("every device has a box, on the page and clear of the others", async () => {
  for (const name of DEMO_NAMES) {
    const found = await topology(demo(name));
    const { branches, roots, width, height, anchors } = layOut(sceneOf(found));
    equal(anchors.size, found.machine.devices.filter(({ kind }) => kind !== "nvswitch").length);
    const boxes = [...branches, ...roots].map(({ box }) => box);
    ok(
      boxes.every((it) =>
        it.x > 0 && it.y > 0 && it.x + it.width < width && it.y + it.height < height
      ),
      name,
    );
    const overlap = ([a, b]) =>
      a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    deepEqual(pairs(boxes).filter(overlap), [], name);
  }
});

Deno.test("a link that trained low is dashed and labelled, and the picture refers to nothing outside", async () => {
  const [healthy, faulty] = [
    drawSvg(await scene(demo("hgx-h100"))),
    drawSvg(await scene(demo("hgx-h100-faults"))),
  ];
  doesNotMatch(healthy, /dasharray|href|url\(|<script/);
  match(faulty, /dasharray.*\n.*>Gen5 x8 \(of x16\)</);
  match(faulty, /dasharray.*\n.*>NV16 \(of 18\)</);
});

Deno.test("no label of a demo is cut, and a long link label continues below its line", async () => {
  for (const name of DEMO_NAMES) doesNotMatch(drawSvg(await scene(demo(name))), /…/, name);
  const idleAndNarrow = demo("workstation", (machine) => machine.gpus[0].trained.width = 8);
  match(drawSvg(await scene(idleAndNarrow)), />Gen4 x8<.*\n.*>\(of x16, idle\)</);
});

testWith(
  ["rsvg-convert", "xmllint", "dot"],
  "librsvg and Graphviz render every demo, and hostile names stay text",
  async () => {
    for (const machine of [...DEMO_NAMES.map((name) => demo(name)), hostile()]) {
      const found = await scene(machine);
      match(await output(["rsvg-convert"], { input: drawSvg(found) }), /^.PNG/);
      match(await output(["dot", "-Tsvg"], { input: drawDot(found) }), />GPU2</);
    }
    const found = await scene(hostile());
    for (
      const input of [drawSvg(found), await output(["dot", "-Tsvg"], { input: drawDot(found) })]
    ) {
      ok(
        (await output(["xmllint", "--nonet", "--xpath", "string(/)", "-"], { input })).includes(
          "`id` <x>&amp; |",
        ),
      );
    }
  },
);
