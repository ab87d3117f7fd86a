import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { dirname } from "node:path";
import { COMMANDS } from "../../lib/cli/table.ts";
import { cliTest, output, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { DEMO_NAMES } from "../support/machines.ts";

cliTest("every command has help with examples, and the top lists them all", async (topo) => {
  const top = await topo.text("--help");
  for (const { name } of COMMANDS) {
    match(top, new RegExp(`^  ${name} `, "m"));
    match(
      await topo.text(`${name} -h`),
      new RegExp(`Usage: topo ${name} [^]*Examples\n.*topo ${name}`),
    );
  }
  match(await topo.text("--version"), /^topo \d+\.\d+\.\d+\n$/);
});

cliTest("a mistake is exit 2, with the cause on stderr and nothing on stdout", async (topo) => {
  const mistakes = {
    "matrx": /did you mean "matrix"/,
    "--jsno": /did you mean "--json"/,
    "--form x": /did you mean "--from"/,
    "tree --strict": /belongs to check/,
    "--demo hgx-h10": /did you mean "hgx-h100"/,
    "--demo hgx-h100 path GPU0 mlx5_77": /did you mean "mlx5_7"/,
    "--demo hgx-h100 check --only nvlnk": /did you mean "nvlink"/,
    "export gers": /did you mean "gres"/,
    "--from": /needs a value/,
    "--from x --demo gb200": /do not go together/,
    "--from /nowhere": /\/nowhere: cannot read it: no such file/,
    "--root /nowhere": /no sys there/,
    "--timeout soon": /not a number above 0/,
    "--timeout 3000000": /below 1000000/,
    "--json=yes": /takes no value/,
    "path GPU0": /too few arguments/,
    "sol --time 5ms": /needs --size/,
    "pick -n 0": /whole number/,
  };
  for (const [args, message] of Object.entries(mistakes)) {
    const { code, stdout, stderr } = await topo(args);
    deepEqual([code, stdout], [2, ""], args);
    match(stderr, message);
    equal(stderr.trimEnd().split("\n").length, 1, stderr);
  }
});

cliTest("options go before or after the command, and a device has many names", async (topo) => {
  const { gpu } = (await topo.json("--demo hgx-h100")).devices[0];
  const expected = await topo.text("--demo hgx-h100 path GPU0 mlx5_0");
  for (const names of ["gpu0 ib1", "19:00.0 00000000:1A:00.0", `${gpu.uuid} 0000:1a:00.0`]) {
    equal(await topo.text(`path ${names} --demo=hgx-h100`), expected);
  }
});

cliTest("every demo is listed, is labelled as simulated, and fits one screen", async (topo) => {
  deepEqual((await topo.json("--demo list")).demos.map(({ name }) => name), DEMO_NAMES);
  for (const name of DEMO_NAMES) {
    const lines = (await topo.text(`--demo ${name}`)).split("\n");
    match(lines[0], /simulated/);
    ok(lines.length <= 32 && lines.every((line) => line.length <= 100), name);
  }
});

cliTest(
  "the legend has only the classes that occur, and --pcie leaves NVLink out",
  async (topo) => {
    const text = await topo.text("matrix --demo hgx-h100 --pcie");
    deepEqual(text.match(/\w+#?(?= = )/g), ["PIX", "NODE", "SYS"]);
    doesNotMatch(text, /NV/);
    match(
      await topo.text("matrix --demo dgx-1 --by bandwidth"),
      /^GPU0 +· +25 +25 +50 +50 +15\.8 /m,
    );
  },
);

cliTest("there is colour on a terminal, and none with NO_COLOR or in a pipe", async (topo) => {
  const onTerminal = (env) =>
    output(["script", "-qec", "topo --demo dgx-1", "/dev/null"], {
      env: { ...topo.env(), ...env },
    });
  ok((await onTerminal({})).includes("\x1b[32mNV1"));
  ok(!(await onTerminal({ NO_COLOR: "1" })).includes("\x1b"));
  ok(!(await topo.text("--demo dgx-1")).includes("\x1b"));
}, ["script"]);

cliTest("a closed pipe is quiet, and a full one is an error", async (topo) => {
  const closed = await run(["sh", "-c", "topo capture --demo hgx-h100 | head -c 1"], {
    env: topo.env(),
  });
  deepEqual([closed.stdout, closed.stderr], ["{", ""]);
  const full = await run(["sh", "-c", "topo --demo hgx-h100 >/dev/full"], { env: topo.env() });
  equal(full.code, 2);
  match(full.stderr, /no space left/);
});

cliTest("-o replaces a file whole, keeps its mode, and leaves nothing else", async (topo) => {
  const file = tempFile("old", "out.json");
  Deno.chmodSync(file, 0o640);
  const before = Deno.statSync(file).ino;
  equal(await topo.text(`--demo dgx-1 --json -o ${file}`), "");
  equal(Deno.readTextFileSync(file), await topo.text("--demo dgx-1 --json"));
  deepEqual([Deno.statSync(file).ino === before, Deno.statSync(file).mode & 0o777], [false, 0o640]);
  equal([...Deno.readDirSync(dirname(file))].length, 1);
  match(
    (await topo("--demo dgx-1 -o /nowhere/x")).stderr,
    /cannot write \/nowhere\/x: no such file/,
  );
});

cliTest("-o keeps what the shell has already written to that file", async (topo) => {
  const script = `echo first >log
    topo arch 80 -o /dev/stdout >>log; topo arch 86 -o /dev/stderr 2>>log
    topo arch 89 -o /dev/fd/5 5>>log; { topo arch 90 -o /dev/stdout; echo last; } >fresh
    cat log fresh`;
  equal(
    await output(["sh", "-c", script], { env: topo.env(), cwd: tempDir() }),
    "first\nsm_80\nsm_86\nsm_89\nsm_90a\nlast\n",
  );
});

cliTest("-o as root keeps a file's owner", async (topo) => {
  const file = tempFile("old");
  Deno.chownSync(file, 1234, 5678);
  await topo.text(`arch 80 -o ${file}`);
  const { uid, gid } = Deno.statSync(file);
  deepEqual([uid, gid, Deno.readTextFileSync(file)], [1234, 5678, "sm_80\n"]);
}, ["root"]);

cliTest("a full disk leaves the old file whole", async (topo) => {
  const disk = tempDir();
  const script =
    `cd ${disk}; echo old >out; topo capture --demo hgx-h100 -o out; echo $?; cat out; ls -A`;
  const sandbox = ["bwrap", "--dev-bind", "/", "/", "--size", "16384", "--tmpfs", disk];
  const { stdout, stderr } = await run([...sandbox, "sh", "-c", script], { env: topo.env() });
  equal(stdout, "2\nold\nout\n");
  match(stderr, /cannot write out: no space left/);
}, ["bwrap"]);

testWith(["bash"], "bash completes commands, options and values", async (topo) => {
  const file = tempFile(await topo.text("completions bash"));
  const complete = (...words) =>
    output([
      "bash",
      "-c",
      `. ${file}; COMP_WORDS=(topo ${
        words.join(" ")
      }); COMP_CWORD=${words.length}; _topo; echo "\${COMPREPLY[*]}"`,
    ]);
  deepEqual([
    await complete("ma"),
    await complete("check", "--st"),
    await complete("--demo", "dgx"),
    await complete("export", "n"),
  ], ["matrix\n", "--strict\n", "dgx-a100 dgx-1\n", "nccl-xml nfd\n"]);
});

testWith(["zsh"], "zsh offers a command's own values", async (topo) => {
  const file = tempFile(await topo.text("completions zsh"));
  const script =
    `autoload compinit; compinit -uD; . ${file}; compadd() { echo \${@[2,-1]} }; words=(topo arch --format ''); CURRENT=4; $_comps[topo]`;
  equal(await output(["zsh", "-fc", script]), "sm gencode torch cmake cap\n");
});

testWith(["fish"], "fish completes commands, options and values", async (topo) => {
  const file = tempFile(await topo.text("completions fish"));
  const script =
    `source ${file}; complete -C'topo mat'; complete -C'topo check --format j'; complete -C'topo pin --dr'`;
  const found = await output(["fish", "--no-config", "-c", script], {
    env: { ...topo.env(), HOME: tempDir() },
  });
  deepEqual(found.match(/^\S+/gm), ["matrix", "junit", "--dry-run"]);
});
