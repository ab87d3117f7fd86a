/** Boots Debian's kernel under QEMU, without a network, and brings back the files that it wrote. */
import { basename, dirname } from "node:path";
import { ok } from "./assert.ts";
import { exists, output, ROOT, run, tempDir } from "./harness.ts";

export class Guest {
  root = `${tempDir()}/root`;

  constructor(architecture) {
    this.tools = `${ROOT}/.tools/guest-${architecture}`;
  }

  /** `script` is the first process, from tests/guests. */
  static async create(architecture, script) {
    const guest = new Guest(architecture);
    await output(["cp", "-a", `${guest.tools}/root`, guest.root]);
    for (const name of ["proc", "sys", "dev", "out", "modules", "etc"]) {
      Deno.mkdirSync(`${guest.root}/${name}`, { recursive: true });
    }
    guest.add(`${ROOT}/tests/guests/${script}`, "/init");
    return guest;
  }

  add(file, path = file) {
    Deno.mkdirSync(dirname(this.root + path), { recursive: true });
    Deno.copyFileSync(file, this.root + path);
  }

  /** One of this machine's programs, with its libraries. */
  async addProgram(name) {
    const path = (await output(["sh", "-c", 'command -v "$0"', name])).trim();
    this.add(path, `/bin/${basename(path)}`);
    for (const library of (await output(["ldd", path])).match(/\/\S+/g)) {
      if (!exists(this.root + library)) this.add(library);
    }
  }

  /** They are numbered in the order in which they have to be loaded. */
  async addModules(...names) {
    const kernel = `${this.tools}/kernel`;
    const [{ name: release }] = Deno.readDirSync(`${kernel}/lib/modules`);
    const plan = await output(["modprobe", "-d", kernel, "-S", release, "-aD", ...names]);
    for (const [at, file] of [...new Set(plan.match(/(?<=^insmod )\S+/gm))].entries()) {
      await output(["sh", "-c", 'xz -dc "$0" >"$1"', file, `${this.root}/modules/${100 + at}.ko`]);
    }
  }

  /** Returns a function that reads what the guest left in /out. */
  async boot(qemu, options, kernelOptions) {
    const cwd = dirname(this.root);
    const pack = "(cd root && find . | cpio -o -H newc --quiet) >initrd";
    await output(["sh", "-c", `${pack}; ln -s "$0"/kernel/boot/vmlinuz-* vmlinuz`, this.tools], {
      cwd,
    });
    const { stderr } = await run([
      ...`timeout 600 ${qemu} -m 2G -nodefaults -nic none -display none -no-reboot`.split(" "),
      // With a thread for each CPU, QEMU now and then crashes a kernel that is patching its code.
      ..."-accel tcg,thread=single -serial file:console -kernel vmlinuz -initrd initrd".split(" "),
      ...options.flatMap((option) => option.split(" ")),
      "-append",
      `quiet panic=-1 ${kernelOptions}`,
    ], { cwd });
    const console = Deno.readTextFileSync(`${cwd}/console`);
    const archive = /BEGIN\r?\n([^]*)^END/m.exec(console)?.[1];
    ok(archive, `the guest did not finish:\n${stderr}\n${console.slice(-3000)}`);
    await output(["sh", "-c", "base64 -di | tar -xz"], { cwd, input: archive });
    return (name) => Deno.readTextFileSync(`${cwd}/out/${name}`);
  }
}
